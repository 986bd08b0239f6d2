#include "textflag.h"

// MATCH sets a bit of mask for each of the 32 bytes at SI+at that is in Y0 to Y3.
#define MATCH(at, mask) \
	VMOVDQU   at(SI), Y4 \
	VPCMPEQB  Y4, Y0, Y5 \
	VPCMPEQB  Y4, Y1, Y6 \
	VPCMPEQB  Y4, Y2, Y7 \
	VPCMPEQB  Y4, Y3, Y4 \
	VPOR      Y5, Y6, Y5 \
	VPOR      Y7, Y4, Y4 \
	VPOR      Y5, Y4, Y4 \
	VPMOVMSKB Y4, mask

// TAKE writes the position of the lowest bit of AX and clears it. With no bit left it writes a
// value that is overwritten later, which is cheaper than a branch.
#define TAKE(at) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   DX, BX \
	MOVL   BX, at(R9)

// func findMarksAVX2(data *byte, n int, set *markSet, base uint32, marks *uint32) int
TEXT ·findMarksAVX2(SB), NOSPLIT, $0-48
	MOVQ         data+0(FP), SI
	MOVQ         n+8(FP), CX
	MOVQ         set+16(FP), AX
	MOVL         base+24(FP), DX
	MOVQ         marks+32(FP), DI
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3

block:
	MATCH(0, AX)
	MATCH(32, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	POPCNTQ AX, R8
	MOVQ    DI, R9
	LEAQ    (DI)(R8*4), DI

take:
	TAKE(0)
	TAKE(4)
	TAKE(8)
	TAKE(12)
	TAKE(16)
	TAKE(20)
	ADDQ  $24, R9
	TESTQ AX, AX
	JNZ   take

	ADDQ $64, SI
	ADDL $64, DX
	SUBQ $64, CX
	JG   block

	SUBQ marks+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+40(FP)
	VZEROUPPER
	RET
