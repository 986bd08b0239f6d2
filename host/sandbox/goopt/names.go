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
	const functionNames = 1
	found := map[int64]bool{}
	_, content := wasm.FindCustom(sections, "name")
	for r := (wasm.Reader{Rest: content}); len(r.Rest) > 0; {
		id, names := r.Byte(), wasm.Reader{Rest: r.Vector()}
		for names.Uint(); id == functionNames && len(names.Rest) > 0; {
			if index := names.Uint(); neverResumes.Match(names.Vector()) {
				found[int64(index)] = true
			}
		}
	}
	return found
}
