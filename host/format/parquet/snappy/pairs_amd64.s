#include "textflag.h"

// 32 bytes of ones, then 32 of zeros. The 32 bytes that start n before the zeros select a literal of n bytes.
DATA ones<>+0(SB)/8, $-1
DATA ones<>+8(SB)/8, $-1
DATA ones<>+16(SB)/8, $-1
DATA ones<>+24(SB)/8, $-1
GLOBL ones<>(SB), RODATA|NOPTR, $64

// A literal of one byte, which is left out here, and a copy of 7 bytes from 8 back.
#define NEXT_NUMBER 0x080d0000

// A pair is written by one store: the bytes at the copy's offset before the pair, with the literal laid over the
// first of them. When each value copies from the last, that load is just the last store, and need not wait for
// the cache. The next tag is loaded for both sizes of a copy, so that it does not wait for this one's.
//
// SI and DI are where the pair is read and written, and AX is its first tag.
//
// func decodePairsAVX2(dst, src []byte, written, read int, shapes *[256]copyShape) (nextWritten, nextRead int)
TEXT ·decodePairsAVX2(SB), NOSPLIT, $0-88
	MOVQ    dst_base+0(FP), R8
	MOVQ    dst_len+8(FP), R9
	ADDQ    R8, R9
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), R10
	ADDQ    SI, R10
	MOVQ    written+48(FP), DI
	ADDQ    R8, DI
	ADDQ    read+56(FP), SI
	MOVQ    shapes+64(FP), R11
	LEAQ    ones<>+32(SB), R12
	MOVBQZX (SI), AX
	PCALIGN $64

pair:
	CMPQ SI, R10
	JAE  done
	CMPQ DI, R9
	JAE  done

	// The copy's tag is at 2(SI)(BX), and CX is minus the literal's length.
	MOVQ    AX, BX
	SHRQ    $2, BX
	MOVQ    BX, CX
	NOTQ    CX
	MOVQ    $-2, DX
	XORL    R13, R13
	TESTB   $3, AX
	CMOVQNE DX, BX
	CMOVQNE R13, CX
	MOVBQZX 2(SI)(BX*1), DX

	// R13 is the pair's length, and R14 the copy's offset.
	MOVWQZX (R11)(DX*8), R13
	SUBQ    CX, R13
	CMPQ    R13, $32
	JA      done
	MOVWQZX 3(SI)(BX*1), R14
	ANDW    2(R11)(DX*8), R14
	ADDW    4(R11)(DX*8), R14
	CMPQ    R14, R13
	JB      done
	MOVQ    DI, R15
	SUBQ    R14, R15
	CMPQ    R15, R8
	JLT     done

	VMOVDQU   (R12)(CX*1), Y1
	VMOVDQU   (R15), Y0
	VPBLENDVB Y1, 1(SI), Y0, Y0
	VMOVDQU   Y0, (DI)
	ADDQ      R13, DI

	// A sorted column of 8 bytes has runs of values that differ from the last only in their first byte.
	MOVL (SI), AX
	ANDL $0xffff00ff, AX
	CMPL AX, $NEXT_NUMBER
	JEQ  run

	MOVBQZX 4(SI)(BX*1), AX
	MOVBQZX 5(SI)(BX*1), CX
	TESTB   $1, DX
	CMOVQEQ CX, AX
	ANDL    $3, DX
	LEAQ    3(SI)(BX*1), SI
	ADDQ    DX, SI
	JMP     pair

run:
	VMOVQ X0, DX

number:
	ADDQ    $4, SI
	MOVL    (SI), CX
	MOVBQZX CX, AX
	MOVL    CX, BX
	ANDL    $0xffff00ff, BX
	CMPL    BX, $NEXT_NUMBER
	JNE     pair
	CMPQ    SI, R10
	JAE     done
	CMPQ    DI, R9
	JAE     done
	ANDQ    $-256, DX
	MOVBQZX 1(SI), CX
	ORQ     CX, DX
	MOVQ    DX, (DI)
	ADDQ    $8, DI
	JMP     number

done:
	SUBQ R8, DI
	MOVQ DI, nextWritten+72(FP)
	SUBQ src_base+24(FP), SI
	MOVQ SI, nextRead+80(FP)
	VZEROUPPER
	RET
