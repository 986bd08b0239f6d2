#include "go_asm.h"
#include "textflag.h"

// FIELD appends to AX the picked bits of the field at byte n of the window at DX, whose masks are at CX.
#define FIELD(n) \
	MOVQ   n(DX), R15 \
	ANDQ   n(CX), R15 \
	BSWAPQ R15 \
	PEXTQ  (packing_picks+n)(DI), R15, R15 \
	IMULQ  (packing_scales+n)(DI), AX \
	ORQ    R15, AX

// func packPEXT(p *packing, data *byte, offsets []uint32, words *int64)
//
// DI is p, SI data, R8 offsets, R9 words, R14 the index and R10 the last. R11 and R12 are the shortest and
// the longest key, R13 the end of the masks of a window, and Y0 and Y1 the OR and the AND of all windows.
TEXT ·packPEXT(SB), NOSPLIT, $0-48
	MOVQ     p+0(FP), DI
	MOVQ     data+8(FP), SI
	MOVQ     offsets_base+16(FP), R8
	MOVQ     offsets_len+24(FP), R10
	MOVQ     words+40(FP), R9
	DECQ     R10
	XORL     R14, R14
	MOVQ     $0x7fffffffffffffff, R11
	XORL     R12, R12
	LEAQ     ·windowMasks+const_windowSize(SB), R13
	VPXOR    Y0, Y0, Y0
	VPCMPEQB Y1, Y1, Y1

record:
	// Fetch the record that is 24 on, or else the last.
	LEAQ       24(R14), AX
	CMPQ       AX, R10
	CMOVQHI    R10, AX
	MOVL       (R8)(AX*4), AX
	ADDQ       packing_depth(DI), AX
	PREFETCHT0 (SI)(AX*1)
	PREFETCHT0 (1+const_windowSize)(SI)(AX*1)

	// DX is the key, and BX its size.
	MOVL    (R8)(R14*4), DX
	ADDQ    SI, DX
	MOVBLZX (DX), BX
	CMPL    BX, $const_wideSizes
	JEQ     wide
	ADDQ    $2, DX

sized:
	CMPQ    BX, R11
	CMOVQLT BX, R11
	CMPQ    BX, R12
	CMOVQGT BX, R12
	MOVQ    packing_depth(DI), CX
	LEAQ    const_windowSize(CX), AX
	CMPQ    BX, CX
	CMOVQLT BX, CX
	CMPQ    AX, BX
	CMOVQLT AX, BX
	ADDQ    CX, DX
	SUBQ    BX, CX
	ADDQ    R13, CX
	VMOVDQU (DX), Y2
	VPAND   (CX), Y2, Y2
	VPOR    Y2, Y0, Y0
	VPAND   Y2, Y1, Y1

	XORL  AX, AX
	FIELD(0)
	FIELD(8)
	FIELD(16)
	FIELD(24)
	PEXTQ (packing_picks+32)(DI), BX, BX
	IMULQ (packing_scales+32)(DI), AX
	ORQ   BX, AX
	MOVQ  packing_shift(DI), CX
	SHLXQ CX, AX, AX
	BTCQ  $63, AX
	ORQ   R14, AX
	MOVQ  AX, (R9)(R14*8)
	INCQ  R14
	CMPQ  R14, R10
	JLS   record

	MOVQ     R11, packing_shortest(DI)
	MOVQ     R12, packing_longest(DI)
	VPCMPEQB Y2, Y2, Y2
	VPXOR    Y2, Y1, Y1
	VMOVDQU  Y0, packing_ones(DI)
	VMOVDQU  Y1, packing_zeros(DI)
	VZEROUPPER
	RET

wide:
	MOVL 1(DX), BX
	ADDQ $const_maxRecordHead, DX
	JMP  sized

// func divideAVX2(to *int64, from []int64, pivot int64) (less int)
//
// Each step writes its words at both ends of the gap, from DI to R8, which is as long as what is left to
// read. Single words go first, so that the two writes of a vector never overlap in part.
TEXT ·divideAVX2(SB), NOSPLIT, $0-48
	MOVQ         to+0(FP), DI
	MOVQ         from_base+8(FP), SI
	MOVQ         from_len+16(FP), CX
	MOVQ         pivot+32(FP), DX
	VPBROADCASTQ pivot+32(FP), Y0
	LEAQ         (DI)(CX*8), R8
	LEAQ         ·lessFirst(SB), R9
	JMP          aligned

single:
	MOVQ  (SI), AX
	MOVQ  AX, (DI)
	MOVQ  AX, -8(R8)
	XORL  BX, BX
	CMPQ  AX, DX
	SETLT BX
	LEAQ  (DI)(BX*8), DI
	LEAQ  -8(R8)(BX*8), R8
	ADDQ  $8, SI
	DECQ  CX

aligned:
	TESTQ $3, CX
	JNE   single
	TESTQ CX, CX
	JEQ   done
	SHLQ  $3, CX

	PCALIGN $32

vector:
	VMOVDQU   (SI), Y1
	VPCMPGTQ  Y1, Y0, Y2
	VMOVMSKPD Y2, AX
	POPCNTL   AX, BX
	SHLL      $5, AX
	VMOVDQU   (R9)(AX*1), Y2
	VPERMD    Y1, Y2, Y1
	VMOVDQU   Y1, (DI)
	VMOVDQU   Y1, -32(DI)(CX*1)
	LEAQ      (DI)(BX*8), DI
	ADDQ      $32, SI
	SUBQ      $32, CX
	JNE       vector

done:
	SUBQ to+0(FP), DI
	SHRQ $3, DI
	MOVQ DI, less+40(FP)
	VZEROUPPER
	RET

// RANK adds 1 to each of the ranks whose word is above that in Y8.
#define RANK(words, ranks) \
	VPCMPGTQ Y8, words, Y9 \
	VPSUBQ   Y9, ranks, ranks

// TAKE copies to the frame, and to a register, those of the four words from byte n of R8 that exist.
#define TAKE(n, words, ranks) \
	VPCMPGTQ   Y11, Y10, Y9 \
	VPMASKMOVQ n(SI)(R8*1), Y9, words \
	VMOVDQU    words, n(SP)(R8*1) \
	VPADDQ     Y12, Y11, Y11 \
	VPXOR      ranks, ranks, ranks

DATA lanes<>+0(SB)/8, $0
DATA lanes<>+8(SB)/8, $1
DATA lanes<>+16(SB)/8, $2
DATA lanes<>+24(SB)/8, $3
DATA lanes<>+32(SB)/8, $4
GLOBL lanes<>(SB), RODATA|NOPTR, $40

// func sortFewAVX2(to *int64, from []int64)
//
// It ranks 16 words at a time. The frame holds a copy of the words, and then their ranks. Y10 is their
// count in each lane, Y11 the indexes of the next four, and Y12 is 4 in each lane.
TEXT ·sortFewAVX2(SB), NOSPLIT, $512-32
	MOVQ         to+0(FP), DI
	MOVQ         from_base+8(FP), SI
	MOVQ         from_len+16(FP), CX
	VPBROADCASTQ from_len+16(FP), Y10
	VMOVDQU      lanes<>(SB), Y11
	VPBROADCASTQ lanes<>+32(SB), Y12
	SHLQ         $3, CX
	XORL         R8, R8

sixteen:
	TAKE(0, Y0, Y4)
	TAKE(32, Y1, Y5)
	TAKE(64, Y2, Y6)
	TAKE(96, Y3, Y7)
	XORL AX, AX

other:
	VPBROADCASTQ (SI)(AX*1), Y8
	RANK(Y0, Y4)
	RANK(Y1, Y5)
	RANK(Y2, Y6)
	RANK(Y3, Y7)
	ADDQ         $8, AX
	CMPQ         AX, CX
	JNE          other

	VMOVDQU Y4, 256(SP)(R8*1)
	VMOVDQU Y5, 288(SP)(R8*1)
	VMOVDQU Y6, 320(SP)(R8*1)
	VMOVDQU Y7, 352(SP)(R8*1)
	ADDQ    $128, R8
	CMPQ    R8, CX
	JCS     sixteen

place:
	MOVQ -8(SP)(CX*1), AX
	MOVQ 248(SP)(CX*1), BX
	MOVQ AX, (DI)(BX*8)
	SUBQ $8, CX
	JNE  place
	VZEROUPPER
	RET
