package ssa

import wasm "wasmr/host/sandbox/wasmfile"

// Op is an opcode of WebAssembly, with its prefix if any in the high byte, or one of those below.
type Op uint16

// Type is a type of WebAssembly's values.
type Type = byte

// The opcodes that WebAssembly lacks.
const (
	OpParam Op = 0x100 + iota
	OpPhi
	OpVariable // what local N holds as the block starts

	// OpFrame is the address N bytes from the function's frame pointer, in a language that keeps its
	// frames in memory. The code that makes it, or an OpFrameCall, must replace them before Encode.
	OpFrame
	// OpFrameCall calls a function that takes its arguments and leaves its results in the frame, above the
	// OpFrame that is its first argument. The callee is N, or if that is negative, the table's entry that
	// the second argument names.
	OpFrameCall

	OpBailIf // returns 1 from the function, unless its argument is 0
)

// Opcodes with a prefix.
const (
	lastSaturating Op = wasm.Misc<<8 | 7
	MemoryCopy     Op = wasm.Misc<<8 | 10
	MemoryFill     Op = wasm.Misc<<8 | 11

	v128Load  Op = wasm.SIMD << 8
	v128Store Op = wasm.SIMD<<8 | 11
	v128Const Op = wasm.SIMD<<8 | 12
	lastSIMD  Op = wasm.SIMD<<8 | 255
)

// shape is what an instruction takes and gives.
type shape struct {
	operands int
	result   Type
	size     int64 // the bytes that it loads or stores
}

type shapeRange struct {
	last Op // the range starts after the one before
	shape
}

// plainShapes covers the loads, the stores and the numeric instructions.
var plainShapes = tabulate(wasm.FirstLoad, []shapeRange{
	{0x28, shape{1, wasm.I32, 4}}, {0x29, shape{1, wasm.I64, 8}}, {0x2a, shape{1, wasm.F32, 4}}, {0x2b, shape{1, wasm.F64, 8}},
	{0x2d, shape{1, wasm.I32, 1}}, {0x2f, shape{1, wasm.I32, 2}},
	{0x31, shape{1, wasm.I64, 1}}, {0x33, shape{1, wasm.I64, 2}}, {0x35, shape{1, wasm.I64, 4}},
	{0x36, shape{2, 0, 4}}, {0x37, shape{2, 0, 8}}, {0x38, shape{2, 0, 4}}, {0x39, shape{2, 0, 8}}, // stores
	{0x3a, shape{2, 0, 1}}, {0x3b, shape{2, 0, 2}}, {0x3c, shape{2, 0, 1}}, {0x3d, shape{2, 0, 2}}, {0x3e, shape{2, 0, 4}},
	{wasm.F64Const, shape{}},
	unary(0x45, wasm.I32), binaryOp(0x4f, wasm.I32), unary(0x50, wasm.I32), binaryOp(0x66, wasm.I32), // comparisons
	unary(0x69, wasm.I32), binaryOp(0x78, wasm.I32), unary(0x7b, wasm.I64), binaryOp(0x8a, wasm.I64), // arithmetic
	unary(0x91, wasm.F32), binaryOp(0x98, wasm.F32), unary(0x9f, wasm.F64), binaryOp(0xa6, wasm.F64),
	unary(0xab, wasm.I32), unary(0xb1, wasm.I64), unary(0xb6, wasm.F32), unary(0xbb, wasm.F64), // conversions
	unary(0xbc, wasm.I32), unary(0xbd, wasm.I64), unary(0xbe, wasm.F32), unary(0xbf, wasm.F64), // reinterpretations
	unary(0xc1, wasm.I32), unary(0xc4, wasm.I64), // sign extensions
})

// simdShapes is by the number after the prefix.
var simdShapes = tabulate(0, []shapeRange{
	{0, shape{1, wasm.V128, 16}}, {6, shape{1, wasm.V128, 8}}, // loads
	{7, shape{1, wasm.V128, 1}}, {8, shape{1, wasm.V128, 2}}, {9, shape{1, wasm.V128, 4}}, {10, shape{1, wasm.V128, 8}},
	{11, shape{2, 0, 16}}, {12, shape{0, wasm.V128, 0}}, vector(14, 2), vector(20, 1), // store, constant, shuffles, splats
	unary(22, wasm.I32), vector(23, 2), unary(25, wasm.I32), vector(26, 2), unary(27, wasm.I32), vector(28, 2), // lanes
	unary(29, wasm.I64), vector(30, 2), unary(31, wasm.F32), vector(32, 2), unary(33, wasm.F64),
	vector(76, 2), vector(77, 1), vector(81, 2), vector(82, 3), unary(83, wasm.I32), // comparisons and bits
	{84, shape{2, wasm.V128, 1}}, {85, shape{2, wasm.V128, 2}}, {86, shape{2, wasm.V128, 4}}, {87, shape{2, wasm.V128, 8}}, // one lane in memory
	{88, shape{2, 0, 1}}, {89, shape{2, 0, 2}}, {90, shape{2, 0, 4}}, {91, shape{2, 0, 8}},
	{92, shape{1, wasm.V128, 4}}, {93, shape{1, wasm.V128, 8}},
	vector(98, 1), unary(100, wasm.I32), vector(102, 2), vector(106, 1), vector(115, 2), vector(117, 1), // i8x16, and rounding
	vector(121, 2), vector(122, 1), vector(123, 2),
	vector(129, 1), vector(130, 2), unary(132, wasm.I32), vector(134, 2), vector(138, 1), vector(147, 2), vector(148, 1), vector(159, 2), // i16x8
	vector(161, 1), unary(164, wasm.I32), vector(170, 1), vector(191, 2), // i32x4
	vector(193, 1), unary(196, wasm.I32), vector(202, 1), vector(223, 2), // i64x2
	vector(227, 1), vector(235, 2), vector(239, 1), vector(247, 2), vector(255, 1), // floats and conversions
})

func unary(last Op, result Type) shapeRange    { return shapeRange{last, shape{1, result, 0}} }
func binaryOp(last Op, result Type) shapeRange { return shapeRange{last, shape{2, result, 0}} }
func vector(last Op, operands int) shapeRange  { return shapeRange{last, shape{operands, wasm.V128, 0}} }

func tabulate(op Op, ranges []shapeRange) (table [256]shape) {
	for _, r := range ranges {
		for ; op <= r.last; op++ {
			table[op] = r.shape
		}
	}
	return table
}

// shape is zero for an instruction whose shape depends on its immediates.
func (op Op) shape() shape {
	switch {
	case op < 0x100:
		return plainShapes[op]
	case op >= v128Load && op <= lastSIMD:
		return simdShapes[byte(op)]
	case op == MemoryCopy, op == MemoryFill:
		return shape{operands: 3}
	case op >= wasm.Misc<<8 && op <= lastSaturating:
		return shape{operands: 1, result: [...]Type{wasm.I32, wasm.I64}[byte(op)/4]}
	}
	return shape{}
}

// Size returns the bytes that a load or a store touches, and 0 for any other instruction.
func (op Op) Size() int64 { return op.shape().size }

// IsLoad reports whether v is a load.
func (v *Value) IsLoad() bool { return v.Type != 0 && v.Op.Size() > 0 }

// IsStore reports whether v is a store.
func (v *Value) IsStore() bool { return v.Type == 0 && v.Op.Size() > 0 }

// IsCall reports whether v is a call of any kind.
func (v *Value) IsCall() bool {
	return v.Op == wasm.Call || v.Op == wasm.CallIndirect || v.Op == OpFrameCall
}

// hasEffect reports whether v may change memory or a global, or leave the function other than by a trap.
func (v *Value) hasEffect() bool { return v.Type == 0 || v.IsCall() || v.Op == wasm.MemoryGrow }

// readsState reports whether v's result depends on when it runs.
func (v *Value) readsState() bool {
	return v.Op == wasm.GlobalGet || v.Op == wasm.MemorySize || v.IsLoad()
}

// mayTrap leaves out accesses to the frame, which is always in memory.
func (v *Value) mayTrap() bool {
	switch op := v.Op; {
	case op >= wasm.I32DivS && op <= wasm.I32RemU, op >= wasm.I64DivS && op <= wasm.I64RemU:
		return true
	case op > wasm.I32Wrap && op < wasm.I64ExtendS, op > wasm.I64ExtendU && op <= 0xb1: // from floats to integers
		return true
	}
	return v.Op.Size() > 0 && v.Args[0].Op != OpFrame
}

// isComparison is true of those of integers. Parse leaves no eqz.
func (op Op) isComparison() bool { return op >= wasm.I32Eq && op <= wasm.I64GeU }

// isCondition is true of any comparison.
func (op Op) isCondition() bool { return op >= wasm.I32Eq && op <= wasm.F64Ge }

// narrow returns the 32-bit form of an integer comparison or of integer arithmetic, and any other opcode as it is.
func (op Op) narrow() Op {
	switch {
	case op >= wasm.I64Eq && op <= wasm.I64GeU:
		return op - wasm.I64Eq + wasm.I32Eq
	case op >= wasm.I64Clz && op <= wasm.I64Rotr:
		return op - wasm.I64Clz + wasm.I32Clz
	}
	return op
}

// as returns the form of a 32-bit opcode for operands of an integer type.
func (op Op) as(t Type) Op {
	switch {
	case t == wasm.I32:
		return op
	case op.isComparison():
		return op - wasm.I32Eq + wasm.I64Eq
	}
	return op - wasm.I32Clz + wasm.I64Clz
}

// The comparisons come in this order: eq, ne, then lt, gt, le and ge, each signed and unsigned.

// negated returns the comparison that is true when op is false.
func (op Op) negated() Op {
	at := op.narrow() - wasm.I32Eq
	return op - at + [...]Op{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}[at]
}

// mirrored returns the comparison that gives the same with its operands swapped.
func (op Op) mirrored() Op {
	at := op.narrow() - wasm.I32Eq
	return op - at + [...]Op{0, 1, 4, 5, 2, 3, 8, 9, 6, 7}[at]
}

func (op Op) isSignedComparison() bool {
	at := op.narrow() - wasm.I32Eq
	return at >= 2 && at%2 == 0
}
