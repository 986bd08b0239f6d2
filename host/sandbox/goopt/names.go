package goopt

import (
	"regexp"

	wasm "wasmr/host/sandbox/wasmfile"
)

// neverResumes matches the runtime's functions after whose call the caller does not go on. Those
// that grow the stack start it again.
var neverResumes = regexp.MustCompile(`^runtime\.(morestack(_noctxt)?|sigpanic|gopanic|throw|goPanic\w+|panic(dottype[EI]|shift|divide))$`)

// deadEnds returns the indexes of the functions that neverResumes matches. A stripped module has none.
func deadEnds(sections []wasm.Section) map[int64]bool {
	found := map[int64]bool{}
	for index, name := range wasm.FunctionNames(sections) {
		if neverResumes.MatchString(name) {
			found[index] = true
		}
	}
	return found
}
