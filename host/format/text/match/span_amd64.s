#include "textflag.h"

// The bit that stands for each value of a byte's high four bits, and then a mask for four bits.
DATA constants<>+0(SB)/8, $0x8040201008040201
DATA constants<>+8(SB)/8, $0
DATA constants<>+16(SB)/8, $0x0f0f0f0f0f0f0f0f
GLOBL constants<>(SB), RODATA|NOPTR, $24

// func spanAVX2(ascii *[16]byte, high uint32, text []byte) int
TEXT ·spanAVX2(SB), NOSPLIT, $0-48
	MOVQ           ascii+0(FP), AX
	MOVL           high+8(FP), R8
	MOVQ           text_base+16(FP), SI
	MOVQ           text_len+24(FP), CX
	VBROADCASTI128 (AX), Y0
	VBROADCASTI128 constants<>+0(SB), Y1
	VPBROADCASTQ   constants<>+16(SB), Y2
	VPXOR          Y3, Y3, Y3
	XORL           DX, DX

block:
	// AX gets a bit for each byte that is not in the class. A shuffle by a byte past ASCII gives 0.
	VMOVDQU   (SI)(DX*1), Y4
	VPSHUFB   Y4, Y0, Y5
	VPSRLW    $4, Y4, Y6
	VPAND     Y2, Y6, Y6
	VPSHUFB   Y6, Y1, Y6
	VPAND     Y5, Y6, Y5
	VPCMPEQB  Y3, Y5, Y5
	VPMOVMSKB Y5, AX
	VPMOVMSKB Y4, BX
	ANDL      R8, BX
	ANDNL     AX, BX, AX
	JNE       found
	ADDQ      $32, DX
	CMPQ      DX, CX
	JLT       block
	JMP       done

found:
	TZCNTL AX, AX
	ADDQ   AX, DX

done:
	CMPQ    DX, CX
	CMOVQGT CX, DX
	MOVQ    DX, ret+40(FP)
	VZEROUPPER
	RET
