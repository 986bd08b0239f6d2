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

// COPY copies CX bytes from from to DI, and up to 32 more. It changes AX.
#define COPY(from, label) \
	XORL AX, AX \
label: \
	VMOVDQU (from)(AX*1), Y0 \
	VMOVDQU Y0, (DI)(AX*1) \
	ADDL    $32, AX \
	CMPL    AX, CX \
	JCS     label

// func stageAVX2(run *stageRun) (read int)
//
// SI is the next value and R8 its limit; DI is where its bytes go. R15 is where the record starts, R9 where
// its keyed record does, and R11 its number. R12 counts the fields or values that are left, and R10 those
// left in the group, which ends at R13. Y1 is 1 in each byte.
TEXT ·stageAVX2(SB), NOSPLIT, $0-16
	MOVQ     run+0(FP), R14
	MOVQ     stageRun_in(R14), SI
	MOVQ     stageRun_inLimit(R14), R8
	MOVQ     stageRun_data(R14), DI
	ADDQ     stageRun_size(R14), DI
	MOVQ     stageRun_count(R14), R11
	VPCMPEQB Y1, Y1, Y1
	VPABSB   Y1, Y1

record:
	MOVQ    SI, R15
	MOVQ    DI, R9
	CMPQ    SI, R8
	JHI     done
	ADDQ    $2, DI
	XORL    R13, R13
	MOVBLZX (SI), DX
	LEAL    -0x91(DX), R12
	CMPL    R12, $15
	JCC     single
	INCL    R12
	MOVQ    stageRun_group(R14), R10
	MOVB    $const_tagTuple, (DI)
	INCQ    SI
	INCQ    DI

field:
	CMPQ    SI, R8
	JHI     done
	MOVBLZX (SI), DX
	LEAL    -0xa0(DX), CX
	CMPL    CX, $32
	JCC     notShort

string:
	MOVB $const_tagString, (DI)
	XORL AX, AX

escapes:
	VMOVDQU   1(SI)(AX*1), Y0
	VMOVDQU   Y0, 1(DI)(AX*1)
	VPMINUB   Y0, Y1, Y2
	VPCMPEQB  Y0, Y2, Y2
	VPMOVMSKB Y2, BX
	TZCNTL    BX, DX
	ADDL      DX, AX
	CMPL      AX, CX
	JCC       plain
	TESTL     BX, BX
	JEQ       escapes
	JMP       done

plain:
	MOVB $0, 1(DI)(CX*1)
	LEAQ 1(SI)(CX*1), SI
	LEAQ 2(DI)(CX*1), DI

nextField:
	DECQ    R10
	CMOVQEQ DI, R13
	DECL    R12
	JGT     field
	JLT     keyed // an integer that is the whole key
	MOVB    $0, (DI)
	INCQ    DI

keyed:
	TESTQ   R13, R13
	CMOVQEQ DI, R13
	LEAQ    -2(DI), R10
	SUBQ    R9, R10
	MOVQ    SI, BX
	MOVL    $1, R12
	LEAQ    ·valueSizes(SB), AX

value:
	CMPQ    SI, R8
	JHI     done
	MOVBLZX (SI), DX
	MOVBLZX (AX)(DX*1), CX
	TESTL   CX, CX
	JEQ     unsized

sized:
	ADDQ CX, SI
	DECL R12
	JNE  value

	MOVQ SI, CX
	SUBQ BX, CX
	CMPQ CX, $const_wideSizes
	JCC  done
	CMPQ R10, $const_wideSizes
	JCC  done
	MOVB R10, (R9)
	MOVB CX, 1(R9)
	COPY(BX, copyValue)
	ADDQ CX, DI

	MOVQ stageRun_staged(R14), BX
	MOVQ stageRun_data(R14), DX
	ADDQ $2, R9
	SUBQ R9, R13
	SUBQ DX, R9
	MOVL R9, (staged_groups+span_start)(BX)(R11*8)
	MOVL R13, (staged_groups+span_size)(BX)(R11*8)
	MOVQ DI, AX
	SUBQ DX, AX
	MOVQ AX, staged_places(BX)(R11*8) // its end, and the partition 0
	INCQ R11
	CMPQ R11, $const_stagedRecords
	JEQ  full
	CMPQ AX, $const_stagedBytes
	JCS  record

full:
	MOVQ SI, R15
	MOVQ DI, R9

done:
	SUBQ stageRun_data(R14), R9
	MOVQ R9, stageRun_size(R14)
	MOVQ R11, stageRun_count(R14)
	SUBQ stageRun_in(R14), R15
	MOVQ R15, read+8(FP)
	VZEROUPPER
	RET

unsized:
	CMPL    DX, $0xd9
	JNE     array
	MOVBLZX 1(SI), CX
	ADDL    $2, CX
	JMP     sized

array:
	SUBL $0x90, DX
	CMPL DX, $16
	JCC  done
	ADDL DX, R12
	INCL CX
	JMP  sized

single:
	XORL    R10, R10
	XORL    R12, R12
	LEAL    -0xa0(DX), CX
	CMPL    CX, $32
	JCS     wholeString
	CMPL    DX, $0xd9
	JNE     integer
	INCQ    SI
	MOVBLZX (SI), CX

wholeString:
	INCL CX
	COPY(SI, copyKey)
	MOVB $const_tagString, (DI)
	ADDQ CX, SI
	ADDQ CX, DI
	JMP  keyed

notShort:
	CMPL    DX, $0xd9
	JNE     integer
	INCQ    SI
	MOVBLZX (SI), CX
	JMP     string

integer:
	LEAL    -0xcc(DX), CX
	CMPL    CX, $8
	JCS     wideInteger
	MOVBQSX DX, AX
	CMPQ    AX, $-32
	JLT     done
	INCQ    SI

ordered:
	// This is order.intParts. BX is the width.
	CQO
	MOVQ   AX, BX
	XORQ   DX, BX
	LZCNTQ BX, CX
	ANDL   $~7, CX
	SHLXQ  CX, AX, AX
	SHRL   $3, CX
	MOVL   $8, BX
	SUBL   CX, BX
	XORL   BX, DX
	ADDL   $const_tagZero, DX
	BSWAPQ AX
	MOVB   DX, (DI)
	MOVQ   AX, 1(DI)
	LEAQ   1(DI)(BX*1), DI
	JMP    nextField

wideInteger:
	MOVQ   1(SI), AX
	BSWAPQ AX
	ANDL   $3, CX
	MOVL   $1, BX
	SHLXL  CX, BX, BX
	LEAQ   1(SI)(BX*1), SI
	IMUL3L $-8, BX, CX
	CMPL   DX, $0xd0
	JCS    unsigned
	SARXQ  CX, AX, AX
	JMP    ordered

unsigned:
	SHRXQ CX, AX, AX
	TESTQ AX, AX
	JGE   ordered
	JMP   done
