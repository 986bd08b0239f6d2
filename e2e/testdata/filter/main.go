// Filter is a plain WASI command, with no SDK. Its first argument says what it does.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

func main() {
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	switch os.Args[1] {
	case "words":
		var stop []byte
		if len(os.Args) > 2 {
			stop = must(os.ReadFile(os.Args[2]))
		}
		for in.Scan() {
			for word := range strings.FieldsSeq(in.Text()) {
				if word != strings.TrimSpace(string(stop)) {
					fmt.Fprintf(out, "%s\t1\n", word)
				}
			}
			fmt.Fprintln(os.Stderr, "reporter:counter:text,lines,1")
		}
	case "sum":
		sums := map[string]int{}
		var order []string
		for in.Scan() {
			key, count, _ := strings.Cut(in.Text(), "\t")
			if sums[key] == 0 {
				order = append(order, key)
			}
			sums[key] += must(strconv.Atoi(count))
		}
		for _, key := range order {
			fmt.Fprintf(out, "%s\t%d\n", key, sums[key])
		}
	case "reach": // prints what it manages to do to each path, and its environment
		for _, path := range os.Args[2:] {
			if content, err := os.ReadFile(path); err == nil {
				fmt.Fprintf(out, "read %s: %s", path, content)
			}
			if file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666); err == nil {
				_, _ = file.WriteString("changed")
				_ = file.Truncate(1)
			}
			_, _ = os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_TRUNC, 0o666)
			_ = os.Symlink("/", path+".link")
			_ = os.Remove(path)
		}
		fmt.Fprintf(out, "variables: %s,%s\n", os.Getenv("GIVEN"), os.Getenv("PRIVATE"))
	case "spin":
		for {
			io.Discard.Write(nil)
		}
	default:
		fmt.Fprintln(os.Stderr, "no such mode")
		os.Exit(3)
	}
	must(0, out.Flush())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
