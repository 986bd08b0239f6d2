// Probe does what its first argument says, for the sandbox's tests.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

var kept [][]byte

func main() {
	switch os.Args[1] {
	case "collect":
		for range 20 {
			kept = [][]byte{make([]byte, 1<<20)}
			runtime.GC()
		}
	case "now":
		fmt.Print(time.Now().Unix())
	case "random":
		fmt.Print(rand.Text())
	case "allocate":
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "files":
		file, err := os.Open("/dir/file")
		if err != nil {
			panic(err)
		}
		_, _ = file.Seek(2, io.SeekStart)
		_, _ = io.Copy(os.Stdout, file)
		fmt.Print(" ", os.WriteFile("/dir/file", []byte("x"), 0o600) != nil, " ", os.Mkdir("/new", 0o700) != nil)
	}
}
