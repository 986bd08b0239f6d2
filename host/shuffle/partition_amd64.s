#include "go_asm.h"
#include "textflag.h"

// func hashSSE42(data *byte, groups *span, places []sorting.Place, partitions int)
//
// A CRC is linear, and zeros leave a state of 0 as it is. So the odd bytes at the start of a group go in as
// one word, padded in front, and zeroStates adds what they would have made of the usual first state.
TEXT ·hashSSE42(SB), NOSPLIT, $0-48
	MOVQ data+0(FP), R8
	MOVQ groups+8(FP), R9
	MOVQ places_base+16(FP), DI
	MOVQ places_len+24(FP), R10
	MOVQ partitions+40(FP), R11
	LEAQ ·zeroStates(SB), R12

group:
	MOVL   span_start(R9), SI
	MOVL   span_size(R9), DX
	ADDQ   R8, SI
	MOVL   DX, BX
	ANDL   $7, BX
	LEAL   (BX*8), CX
	XORL   $63, CX
	MOVQ   (SI), R13
	ADDQ   R13, R13
	SHLQ   CX, R13
	XORL   AX, AX
	CRC32Q R13, AX
	XORL   (R12)(BX*4), AX
	ADDQ   BX, SI
	SHRL   $3, DX
	JEQ    scale

word:
	CRC32Q (SI), AX
	ADDQ   $8, SI
	DECL   DX
	JNE    word

scale:
	NOTL  AX
	IMULL $-0x61c8864f, AX // 0x9e3779b1
	IMULQ R11, AX
	SHRQ  $32, AX
	MOVL  AX, 4(DI)        // Place.Partition
	ADDQ  $span__size, R9
	ADDQ  $8, DI
	DECQ  R10
	JNE   group
	RET
