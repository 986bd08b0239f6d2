package sandbox

import (
	"cmp"
	"fmt"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"wasmr/host/sandbox/wasmfile"
)

// features are WebAssembly 2.0 and the later ones that the tests show to work. Exceptions do not:
// see TestWazeroStillLosesLocalsAtACatch.
const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst

// The features that the sandbox lacks.
const (
	exceptions         = "exception handling"
	threads            = "threads and atomics"
	garbageCollection  = "garbage collection (WasmGC)"
	functionReferences = "typed function references"
)

// explainFeature names the feature for whose lack a module did not compile, if there is one.
// wazero takes some for other instructions, and then reports whatever goes wrong next.
func explainFeature(module []byte, err error) error {
	const tagSection = 13
	sections, _ := wasmfile.Sections(module)
	var feature string
	for _, s := range sections {
		r := &wasmfile.Reader{Rest: s.Body}
		switch s.ID {
		case wasmfile.TypeSection:
			feature = cmp.Or(feature, featureOfTypes(r))
		case wasmfile.MemorySection:
			feature = cmp.Or(feature, featureOfMemories(r))
		case tagSection:
			feature = cmp.Or(feature, exceptions)
		case wasmfile.CodeSection:
			for n := r.Uint(); n > 0 && r.Err == nil && feature == ""; n-- {
				feature = featureOfCode(&wasmfile.Reader{Rest: r.Vector()})
			}
		}
	}
	if feature == "" {
		return err
	}
	return fmt.Errorf("it uses %s, which the sandbox does not have; build it without that feature", feature)
}

func featureOfTypes(r *wasmfile.Reader) string {
	const function, nullableReference, reference = 0x60, 0x63, 0x64
	for n := r.Uint(); n > 0 && len(r.Rest) > 0; n-- {
		if r.Byte() != function {
			return garbageCollection
		}
		for range 2 { // parameters, then results
			for _, valueType := range r.Vector() {
				if valueType == nullableReference || valueType == reference {
					return functionReferences
				}
			}
		}
	}
	return ""
}

func featureOfMemories(r *wasmfile.Reader) string {
	const shared, wide = 2, 4
	count, flags := r.Uint(), r.Byte()
	switch {
	case count > 1:
		return "multiple memories"
	case flags&wide != 0:
		return "64-bit memory"
	case flags&shared != 0:
		return threads
	}
	return ""
}

func featureOfCode(r *wasmfile.Reader) string {
	const (
		legacyTry, callRef, tailCallRef, gcPrefix, atomicPrefix = 0x06, 0x14, 0x15, 0xfb, 0xfe
		firstRelaxed, firstWide                                 = 0x100, 0x13
	)
	for r.Locals(); len(r.Rest) > 0; {
		op := r.Byte()
		next := wasmfile.Reader{Rest: r.Rest}
		switch {
		case op == legacyTry, op == wasmfile.TryTable, op == wasmfile.Throw:
			return exceptions
		case op == callRef, op == tailCallRef:
			return functionReferences
		case op == gcPrefix:
			return garbageCollection
		case op == atomicPrefix:
			return threads
		case op == wasmfile.SIMD && next.Uint() >= firstRelaxed:
			return "relaxed SIMD"
		case op == wasmfile.Misc && next.Uint() >= firstWide:
			return "wide arithmetic"
		}
		r.Immediates(op)
	}
	return ""
}
