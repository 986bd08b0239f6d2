#include "go_asm.h"
#include "textflag.h"

// COPY appends CX bytes from SI at DI. It reads at most 16 bytes past them, since what follows a record may
// not be in cache. It changes AX.
#define COPY(loop, short) \
	VMOVDQU (SI), X0 \
	VMOVDQU X0, (DI) \
	CMPL    CX, $16 \
	JLS     short \
	MOVL    $16, AX \
loop: \
	VMOVDQU -16(SI)(AX*1), Y0 \
	VMOVDQU Y0, -16(DI)(AX*1) \
	ADDL    $32, AX \
	CMPL    AX, CX \
	JCS     loop \
	VMOVDQU -16(SI)(CX*1), X0 \
	VMOVDQU X0, -16(DI)(CX*1) \
short: \
	ADDQ    CX, DI

// func groupsAVX2(run *groupsRun) (records int)
//
// R11 counts the records. R8 is the key and R9 its size, and R10 and R12 are those of the key before. DI is
// where the next byte goes, and R15 where the record started. R13 is its mark. While a key is decoded, SI is its
// next field, and X1 is 1 in each byte. The frame holds where the record's group ends, and the head of its tuple.
TEXT ·groupsAVX2(SB), NOSPLIT, $16-16
	MOVQ     run+0(FP), R14
	MOVQ     groupsRun_out(R14), DI
	MOVQ     groupsRun_last(R14), R10
	MOVQ     groupsRun_lastSize(R14), R12
	XORL     R11, R11
	VPCMPEQB X1, X1, X1
	VPABSB   X1, X1

record:
	MOVQ    DI, R15
	CMPQ    R11, groupsRun_offsets+8(R14)
	JEQ     done
	CMPQ    DI, groupsRun_outLimit(R14)
	JHI     done
	MOVQ    groupsRun_offsets(R14), AX
	MOVL    (AX)(R11*4), R8
	ADDQ    groupsRun_data(R14), R8
	MOVBLZX (R8), R9
	CMPL    R9, $const_wideSizes
	JEQ     done
	ADDQ    $2, R8

	// AX becomes the bytes that the two keys share, of the CX that both have.
	MOVQ    R9, CX
	CMPQ    R12, CX
	CMOVQLT R12, CX
	XORL    AX, AX

compare:
	MOVQ   (R8)(AX*1), DX
	XORQ   (R10)(AX*1), DX
	JNE    differ
	ADDL   $8, AX
	CMPL   AX, CX
	JCS    compare

shared:
	CMPL    AX, CX
	JCS     notSame
	MOVL    CX, AX
	CMPQ    R9, R12
	JNE     notSame
	MOVL    $const_newKey, R13
	CMPB    groupsRun_marks(R14), $0
	JEQ     key
	MOVB    $const_sameKey, (DI)
	INCQ    DI
	JMP     value

differ:
	TZCNTQ DX, DX
	SHRL   $3, DX
	ADDL   DX, AX
	JMP    shared

notSame:
	MOVL $const_newKey, R13
	MOVQ groupsRun_group(R14), DX
	CMPQ DX, R12
	JEQ  otherGroup
	CMPQ AX, DX
	JCC  key

otherGroup:
	MOVL $const_newGroup, R13
	MOVQ groupsRun_inGroup(R14), AX
	CMPQ AX, groupsRun_floor(R14)
	JGT  done

key:
	MOVB    R13, (DI)
	ADDQ    groupsRun_marks(R14), DI
	LEAQ    (R8)(R9*1), AX
	MOVQ    AX, groupEnd-8(SP)
	LEAQ    1(R8), SI
	MOVBLZX (R8), DX
	CMPL    DX, $const_tagTuple
	JNE     single
	MOVQ    DI, head-16(SP)
	INCQ    DI
	XORL    BX, BX

field:
	// BX counts the fields.
	MOVBLZX (SI), DX
	INCQ    SI
	CMPL    DX, $const_tagString
	JNE     notString
	XORL    CX, CX

scan:
	VMOVDQU   (SI)(CX*1), X0
	VMOVDQU   X0, 1(DI)(CX*1)
	VPMINUB   X0, X1, X2
	VPCMPEQB  X0, X2, X2
	VPMOVMSKB X2, AX
	ADDL      $16, CX
	TZCNTL    AX, AX
	JCS       scan
	LEAL      -16(CX)(AX*1), CX
	CMPB      (SI)(CX*1), $0
	JNE       done // an escape
	CMPL      CX, $32
	JCC       longField
	LEAL      0xa0(CX), AX
	MOVB      AX, (DI)
	LEAQ      1(DI)(CX*1), DI

stringEnd:
	LEAQ 1(SI)(CX*1), SI

nextField:
	INCL BX
	JEQ  decoded // an integer that is the whole key
	CMPQ BX, groupsRun_fields(R14)
	JNE  field
	MOVQ SI, groupEnd-8(SP)
	JMP  field

longField:
	MOVB $0xd9, (DI)
	MOVB CX, 1(DI)
	ADDQ $2, DI
	COPY(fieldLoop, fieldCopied)
	JMP  stringEnd

notString:
	TESTL DX, DX
	JEQ   tupleEnd

integer:
	// DX becomes the width, and CX the log of that in MessagePack.
	SUBL   $const_tagZero, DX
	CMPL   DX, $8
	JHI    done
	MOVQ   (SI), AX
	ADDQ   DX, SI
	BSWAPQ AX
	IMUL3L $-8, DX, CX
	SHRXQ  CX, AX, AX
	TESTL  DX, DX
	CMOVQEQ DX, AX
	CMPQ   AX, $128
	JCC    wideInteger
	MOVB   AX, (DI)
	INCQ   DI
	JMP    nextField

wideInteger:
	LEAL   -1(DX)(DX*1), CX
	BSRL   CX, CX
	LEAL   0xcc(CX), DX
	MOVB   DX, (DI)
	MOVL   $1, DX
	SHLXL  CX, DX, DX
	IMUL3L $-8, DX, CX
	SHLXQ  CX, AX, AX
	BSWAPQ AX
	MOVQ   AX, 1(DI)
	LEAQ   1(DI)(DX*1), DI
	JMP    nextField

single:
	MOVL $-1, BX
	CMPL DX, $const_tagString
	JNE  integer
	LEAL -1(R9), CX
	LEAL 0xa0(CX), AX
	CMPL CX, $32
	JCS  wholeString
	MOVB $0xd9, (DI)
	INCQ DI
	MOVL CX, AX

wholeString:
	MOVB AX, (DI)
	INCQ DI
	COPY(keyLoop, keyCopied)
	JMP  decoded

tupleEnd:
	CMPL BX, $16
	JCC  done
	ADDL $0x90, BX
	MOVQ head-16(SP), AX
	MOVB BX, (AX)

decoded:
	CMPL R13, $const_newGroup
	JNE  value
	MOVQ groupEnd-8(SP), AX
	SUBQ R8, AX
	MOVQ AX, groupsRun_group(R14)
	MOVQ $0, groupsRun_inGroup(R14)
	INCQ groupsRun_groups(R14)

value:
	LEAQ    (R8)(R9*1), SI
	MOVBLZX -1(R8), CX
	COPY(valueLoop, valueCopied)
	INCQ    groupsRun_inGroup(R14)
	MOVQ    R8, R10
	MOVQ    R9, R12
	INCQ    R11
	JMP     record

done:
	SUBQ groupsRun_out(R14), R15
	MOVQ R15, groupsRun_written(R14)
	MOVQ R11, records+8(FP)
	VZEROUPPER
	RET
