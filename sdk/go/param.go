package mr

import (
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

// Scalar is a type that a parameter can have.
type Scalar interface {
	~string | ~bool | ~int | ~int64 | ~float64
}

// Param declares a parameter and returns its value: what the user set with -p, or else byDefault. Call
// it in main; the plan may depend on it.
func Param[T Scalar](name string, byDefault T, help string) T {
	return param(name, byDefault, typeOf[T]().Append(nil, unsafe.Pointer(&byDefault)), help)
}

// Required declares a parameter that the user must set, and returns its value. That is the zero value
// when the host first asks what the parameters are, so main must not fail on it.
func Required[T Scalar](name, help string) T {
	var zero T
	return param(name, zero, nil, help)
}

func param[T Scalar](name string, value T, byDefault abi.Value, help string) T {
	inst, t := current(), typeOf[T]()
	spec := abi.Param{Name: name, Type: paramType(t), Default: byDefault, Help: help}
	inst.manifest.Params = append(inst.manifest.Params, spec)
	if set, ok := inst.task.Params[name]; ok {
		if _, err := t.Decode(set, 0, unsafe.Pointer(&value)); err != nil {
			fail("parameter " + name + ": " + err.Error())
		}
	} else if byDefault == nil {
		inst.lacksParams = true
	}
	return value
}

// paramType refuses the integer types that have a meaning of their own.
func paramType(t *codec.Type) abi.Type {
	if is := t.Schema().Type; is != abi.TypeDate && is != abi.TypeTime {
		return is
	}
	fail("a parameter cannot be a Date or a TimeOfDay; take a string, and parse it with package time")
	return ""
}

// Check stops the plugin with err's message, unless err is nil. In main it refuses a parameter before
// the job starts. It lets errors pass while a [Required] parameter is not yet known.
func Check(err error) {
	if err != nil && !current().lacksParams {
		fail(err.Error())
	}
}
