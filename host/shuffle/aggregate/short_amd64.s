#include "go_asm.h"
#include "textflag.h"

// func sumShort(s *shortSums, t *table, probes []probe, batch []byte) (made, read int)
//
// SI is the next record, DI the ring and R8 the offset in it, R9 the slots and R10 the mask of an
// index into them, R11 the masks of keys, R12 the count of records summed, and R13 the table.
TEXT ·sumShort(SB), NOSPLIT, $16-80
	MOVQ s+0(FP), DI
	MOVQ shortSums_next(DI), R8
	MOVQ shortSums_summed(DI), R12
	MOVQ t+8(FP), R13
	MOVQ table_slots(R13), R9
	MOVQ table_slots+8(R13), R10
	DECQ R10
	LEAQ ·inlineMasks(SB), R11
	MOVQ batch_base+40(FP), SI
	MOVQ batch_len+48(FP), AX
	ADDQ SI, AX
	MOVQ AX, end-8(SP)
	MOVQ $0x9e3779b97f4a7c15, AX
	MOVQ AX, golden-16(SP)
	MOVQ $0, made+64(FP)

	PCALIGN $32

record:
	// CX is the length of the string, and R14 the value.
	MOVBLZX (SI), BX
	LEAL    -0xa0(BX), CX
	CMPL    CX, $16
	JCC     done
	MOVBQSX 1(SI)(CX*1), R14
	CMPQ    R14, $-32
	JLT     done

	// The record that has waited longest makes room.
	MOVL waiting_hash(DI)(R8*1), R15
	ANDQ R10, R15
	SHLQ $5, R15
	MOVQ waiting_k0(DI)(R8*1), AX
	XORQ slot_k0(R9)(R15*1), AX
	MOVQ waiting_k1(DI)(R8*1), DX
	XORQ slot_k1(R9)(R15*1), DX
	ORQ  DX, AX
	MOVL waiting_size(DI)(R8*1), DX
	TESTL DX, DX
	JEQ  enter
	XORQ slot_meta(R9)(R15*1), DX
	ORQ  DX, AX
	JNE  missed
	MOVQ slot_value(R9)(R15*1), AX
	ADDQ waiting_n(DI)(R8*1), AX
	JOS  missed
	MOVQ AX, slot_value(R9)(R15*1)
	INCQ R12

enter:
	MOVQ R14, waiting_n(DI)(R8*1)
	INCL CX
	MOVL CX, waiting_size(DI)(R8*1)
	SHLL $4, CX
	MOVQ (SI), AX
	MOVQ 8(SI), DX
	LEAQ (2-0xa0)(SI)(BX*1), SI
	ANDQ (R11)(CX*1), AX
	ANDQ 8(R11)(CX*1), DX
	MOVB $const_tagString, AX
	MOVQ AX, waiting_k0(DI)(R8*1)
	MOVQ DX, waiting_k1(DI)(R8*1)

	// This is table.hash.
	XORQ  table_seed(R13), AX
	XORQ  table_seed+8(R13), DX
	MULQ  DX
	XORQ  DX, AX
	IMULQ golden-16(SP), AX
	SHRQ  $32, AX
	MOVL  AX, waiting_hash(DI)(R8*1)

	ANDQ       R10, AX
	SHLQ       $5, AX
	PREFETCHT0 (R9)(AX*1)
	ADDL       $waiting__size, R8
	ANDL       $(const_ringSize*waiting__size-1), R8
	CMPQ       SI, end-8(SP)
	JCS        record

done:
	MOVQ R8, shortSums_next(DI)
	MOVQ R12, shortSums_summed(DI)
	SUBQ batch_base+40(FP), SI
	MOVQ SI, read+72(FP)
	RET

missed:
	PREFETCHT0 const_slotSize(R9)(R15*1)
	MOVQ       made+64(FP), DX
	IMUL3Q     $probe__size, DX, R15
	ADDQ       probes_base+16(FP), R15
	MOVUPS     waiting_k0(DI)(R8*1), X0
	MOVUPS     X0, probe_k0(R15)
	MOVL       waiting_size(DI)(R8*1), AX
	MOVQ       AX, probe_meta(R15)
	MOVQ       waiting_n(DI)(R8*1), AX
	MOVQ       AX, probe_n(R15)
	MOVL       waiting_hash(DI)(R8*1), AX
	MOVL       AX, probe_hash(R15)
	INCQ       DX
	MOVQ       DX, made+64(FP)
	CMPQ       DX, probes_len+24(FP)
	JNE        enter
	MOVQ       $0, end-8(SP)
	JMP        enter
