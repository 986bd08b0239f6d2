package fold

import "wasmr/abi"

// AppendPartial appends the partial of a state.
func (f *Folder) AppendPartial(dst []byte, state []Cell) []byte {
	if len(f.fields) > 1 {
		dst = abi.AppendArray(dst, len(f.fields))
	}
	for k := range f.fields {
		fd := &f.fields[k]
		c := &state[fd.cell]
		switch fd.op {
		case opSum:
			dst = f.appendPartialSum(dst, c)
		case opMean:
			dst = f.appendPartialSum(append(dst, abi.PairByte), c)
			dst = abi.AppendInt(dst, int64(state[fd.cell+1].a))
		case opDistinct, opQuantiles:
			dst = f.appendSketch(dst, c)
		default:
			dst = f.appendHeld(dst, c)
		}
	}
	return dst
}

// AppendResult appends what a state comes to. It fails if a sum is too large for its type.
func (f *Folder) AppendResult(dst []byte, state []Cell) (_ []byte, err error) {
	if len(f.fields) > 1 {
		dst = abi.AppendArray(dst, len(f.fields))
	}
	for k := 0; k < len(f.fields) && err == nil; k++ {
		fd := &f.fields[k]
		c := &state[fd.cell]
		switch fd.op {
		case opSum:
			dst, err = f.appendSum(dst, fd.declared, c)
		case opMean:
			dst = f.appendMean(dst, fd.declared, c, int64(state[fd.cell+1].a))
		case opDistinct:
			dst = abi.AppendInt(dst, f.distinctCount(c))
		case opQuantiles:
			dst = f.appendQuantiles(dst, c)
		default:
			dst = f.appendHeld(dst, c)
		}
	}
	return dst, err
}
