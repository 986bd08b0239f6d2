// Bundle makes one file of a JavaScript module and its imports. Usage: bundle IN.js OUT.js
package main

import (
	"os"

	"github.com/evanw/esbuild/pkg/api"
)

func main() {
	result := api.Build(api.BuildOptions{
		EntryPoints: os.Args[1:2],
		Outfile:     os.Args[2],
		Bundle:      true,
		Write:       true,
		Format:      api.FormatESModule,
		LogLevel:    api.LogLevelWarning,
	})
	if len(result.Errors) > 0 {
		os.Exit(1)
	}
}
