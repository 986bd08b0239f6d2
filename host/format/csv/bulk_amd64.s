#include "go_asm.h"
#include "textflag.h"
#include "rows_amd64.h"

#define SPREAD(value, register) \
	MOVL         $value, AX \
	VMOVD        AX, register \
	VPBROADCASTD register, register

// func takeRowsAVX2(run *rowRun)
//
// SI is the window, R12 the run and R14 the tables. For the row: R8 is its first mark, R9 the next
// row's, DI its record and R11 the slot for its start. For the field: R10 is its plan, R13 where
// its value goes, AX its offset and CX its size. A row that leaves by done has changed nothing.
TEXT ·takeRowsAVX2(SB), NOSPLIT, $24-8
	MOVQ run+0(FP), R12
	MOVQ rowRun_src(R12), SI
	MOVQ rowRun_tables(R12), R14
	MOVQ rowRun_starts(R12), R11
	MOVQ rowRun_marks(R12), R8
	MOVQ rowRun_last(R12), AX
	ADDQ R8, AX
	MOVQ AX, last-8(SP)
	ADDQ rowRun_next(R12), R8
	MOVQ rowRun_dst(R12), DI
	MOVQ rowRun_limit(R12), AX
	ADDQ DI, AX
	MOVQ AX, limit-16(SP)
	ADDQ rowRun_n(R12), DI
	MOVQ rowRun_plans(R12), AX
	ADDQ rowRun_plansEnd(R12), AX
	MOVQ AX, plansEnd-24(SP)
	SPREAD(0x30303030, X8)  // '0'
	SPREAD(0xfefefefe, X9)  // '.' less '0'
	SPREAD(0x09090909, X10)
	SPREAD(0x010a010a, X11) // the weights of digits in a pair,
	SPREAD(0x00010064, X12) // of pairs in four digits,
	SPREAD(0x00012710, X13) // and of fours in eight

row:
	MOVQ    rowRun_width(R12), R9
	ADDQ    R8, R9
	CMPQ    R9, last-8(SP)
	JHI     done
	MOVBLZX rowRun_separator(R12), DX
	LEAQ    4(R8), BX
	CMPQ    BX, R9
	JEQ     ending

separator:
	MOVL -4(BX), AX
	CMPB DX, (SI)(AX*1)
	JNE  done
	ADDQ $4, BX
	CMPQ BX, R9
	JNE  separator

ending:
	MOVL    -4(R9), BX
	MOVBLZX (SI)(BX*1), CX
	CMPB    CX, rowRun_lf(R12)
	JNE     notLF

framed:
	MOVL -4(R8), AX
	INCL AX
	MOVL AX, (R11)
	LEAQ (DI)(BX*1), CX
	SUBQ AX, CX
	CMPQ CX, limit-16(SP)
	JHI  done
	CMPL AX, BX
	JEQ  done
	MOVL (SI)(AX*1), CX
	BLANK(rowRun_separator(R12), maybeBlank)

notBlank:
	NO_RECORD(rowRun_headerStart(R12), done)
	MOVQ rowRun_head(R12), AX
	MOVQ AX, (DI)
	MOVQ rowRun_headSize(R12), R13
	ADDQ DI, R13
	MOVQ rowRun_plans(R12), R10

field:
	MOVL    fieldPlan_mark(R10), BX
	MOVL    -4(R8)(BX*1), AX
	MOVL    (R8)(BX*1), CX
	INCL    AX
	SUBL    AX, CX
	JEQ     empty
	MOVBLZX (SI)(AX*1), DX
	CMPL    DX, rowRun_quote(R12)
	JEQ     quoted

value:
	CMPB fieldPlan_kind(R10), $const_kindString
	JHI  number
	JNE  passedOver
	CMPL CX, $32
	JCC  longString
	LEAL    0xa0(CX), DX
	MOVB    DX, (R13)
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU Y0, 1(R13)
	LEAQ    1(R13)(CX*1), R13

nextField:
	ADDQ $fieldPlan__size, R10
	CMPQ R10, plansEnd-24(SP)
	JNE  field
	MOVQ R13, DI
	MOVQ R9, R8
	ADDQ $4, R11
	JMP  row

number:
	// R15 is all ones for a negative number, and BX the index of the point.
	ADDQ      CX, AX
	VMOVDQU   -16(SI)(AX*1), X0
	XORL      R15, R15
	CMPL      DX, $'-'
	SETEQ     R15
	NEGQ      R15
	ADDQ      R15, CX
	LEAQ      -1(CX), DX
	CMPQ      DX, $16
	JCC       done
	VPSUBB    X8, X0, X0
	VPAND     numberTables_keep(R14)(CX*1), X0, X0
	VPCMPEQB  X9, X0, X1
	VPMOVMSKB X1, BX
	ORL       $0x10000, BX
	TZCNTL    BX, BX
	CMPL      BX, $15
	JEQ       done
	LEAL      (BX)(BX*1), DX
	VPSHUFB   numberTables_dropPoint(R14)(DX*8), X0, X0
	VPSUBUSB  X10, X0, X1
	VPTEST    X1, X1
	JNE       done

	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X0
	VMOVQ      X0, DX
	MOVL       DX, AX
	SHRQ       $32, DX
	IMULQ      $100000000, AX
	ADDQ       DX, AX
	MOVBLZX    numberTables_places(R14)(BX*1), BX
	CMPB       fieldPlan_kind(R10), $const_kindFloat
	JEQ        float

	MOVBLZX fieldPlan_scale(R10), CX
	SUBL    BX, CX
	JCS     done
	IMULQ   numberTables_powers(R14)(CX*8), AX
	JOS     done
	CMPQ    AX, fieldPlan_largest+8(R10)(R15*8)
	JGT     done
	XORQ    R15, AX
	SUBQ    R15, AX
	MOVLQSX AX, DX
	CMPQ    AX, DX
	JNE     wide
	BSWAPL  AX
	MOVB    $0xd2, (R13)
	MOVL    AX, 1(R13)
	ADDQ    $5, R13
	JMP     nextField

wide:
	MOVB $0xd3, (R13)

eightBytes:
	BSWAPQ AX
	MOVQ   AX, 1(R13)
	ADDQ   $9, R13
	JMP    nextField

float:
	// With a point there are at most 15 digits, which a float holds exactly: there is one rounding.
	VCVTSI2SDQ AX, X8, X0
	VDIVSD     numberTables_floats(R14)(BX*8), X0, X0
	VMOVQ      X0, AX
	SHLQ       $63, R15
	ORQ        R15, AX
	MOVB       $0xcb, (R13)
	JMP        eightBytes

passedOver:
	CMPB fieldPlan_kind(R10), $const_kindNil
	JNE  done
	MOVB $0xc0, (R13)
	INCQ R13
	JMP  nextField

empty:
	MOVBLZX fieldPlan_empty(R10), DX
	TESTL   DX, DX
	JEQ     done
	MOVB    DX, (R13)
	INCQ    R13
	JMP     nextField

quoted:
	INCL    AX
	SUBL    $2, CX
	JLE     done
	MOVBLZX (SI)(AX*1), DX
	JMP     value

longString:
	CMPL CX, $256
	JCC  done
	MOVB $0xd9, (R13)
	MOVB CX, 1(R13)
	ADDQ SI, AX
	XORL BX, BX

copy:
	VMOVDQU (AX)(BX*1), Y0
	VMOVDQU Y0, 2(R13)(BX*1)
	ADDL    $32, BX
	CMPL    BX, CX
	JCS     copy
	LEAQ    2(R13)(CX*1), R13
	JMP     nextField

maybeBlank:
	MOVL AX, DX

nextByte:
	INCL    DX
	CMPL    DX, BX
	JCC     done
	MOVBLZX (SI)(DX*1), CX
	BLANK(rowRun_separator(R12), nextByte)
	JMP     notBlank

notLF:
	CMPB CX, rowRun_cr(R12)
	JNE  moreFields
	CMPB 1(SI)(BX*1), $'\n'
	JNE  framed
	ADDQ $4, R9
	CMPQ R9, last-8(SP)
	JLS  framed
	JMP  done

moreFields:
	CMPB CX, DX
	JNE  done
	CMPB rowRun_open(R12), $0
	JEQ  done
	ADDQ $4, R9
	CMPQ R9, last-8(SP)
	JLS  ending

done:
	SUBQ rowRun_marks(R12), R8
	MOVQ R8, rowRun_next(R12)
	SUBQ rowRun_dst(R12), DI
	MOVQ DI, rowRun_n(R12)
	SUBQ rowRun_starts(R12), R11
	SHRQ $2, R11
	MOVQ R11, rowRun_rows(R12)
	VZEROUPPER
	RET
