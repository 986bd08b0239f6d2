package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"wasmr/internal/usage"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a shell's completion script",
		ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
  source <(wasmr completion bash)
  wasmr completion fish > ~/.config/fish/completions/wasmr.fish`,
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			switch shell := c.Args().First(); shell {
			case "bash":
				return printText(bashCompletion(c.App))
			case "zsh":
				return printText("autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion(c.App))
			case "fish":
				script, err := c.App.ToFishCompletion()
				if err != nil {
					return err
				}
				// Most arguments are files, which -f would keep fish from offering.
				return printText(strings.ReplaceAll(script, " -f -l ", " -l "))
			default:
				return usage.Errorf("there is completion for bash, zsh and fish, not for %q", shell)
			}
		},
	}
}

// bashCompletion lists every word in the script itself. The library's script asks the program,
// and after "--" that would run the half-typed command.
func bashCompletion(app *cli.App) string {
	var names []string
	var cases strings.Builder
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
		fmt.Fprintf(&cases, "\t\t%s) words='", command.Name)
		for _, flag := range command.VisibleFlags() {
			fmt.Fprintf(&cases, "--%s ", flag.Names()[0])
		}
		cases.WriteString("--help' ;;\n")
	}
	return fmt.Sprintf(`_wasmr() {
	local word=${COMP_WORDS[COMP_CWORD]} words=
	if [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == help ]]; then
		words='%s'
	elif [[ $word == -* ]]; then
		case ${COMP_WORDS[1]} in
%s		esac
	fi
	COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _wasmr wasmr
`, strings.Join(names, " "), &cases)
}
