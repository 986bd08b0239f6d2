#include "go_asm.h"
#include "textflag.h"
#include "rows_amd64.h"

// func frameRows(f *frameRun, src *byte, marks *uint32, starts []uint32) (rows int)
//
// R8 is the mark before the row, and R9 the bytes of a row's marks. DI is starts, R10 the row and R11 their
// count. AX is where the row starts, and BX where it ends.
TEXT ·frameRows(SB), NOSPLIT, $0-56
	MOVQ    f+0(FP), R12
	MOVQ    src+8(FP), SI
	MOVQ    marks+16(FP), R8
	MOVQ    starts_base+24(FP), DI
	MOVQ    starts_len+32(FP), R11
	MOVQ    frameRun_marksInRow(R12), R9
	SHLQ    $2, R9
	MOVQ    frameRun_separators(R12), R13
	MOVBLZX frameRun_separator(R12), R14
	MOVL    frameRun_ending(R12), R15
	XORL    R10, R10

row:
	MOVL  4(R8)(R13*4), BX
	MOVL  (SI)(BX*1), CX
	ANDL  frameRun_endingMask(R12), CX
	CMPL  CX, R15
	JNE   done
	MOVL  R13, DX
	TESTL DX, DX
	JEQ   framed

separator:
	MOVL (R8)(DX*4), AX
	CMPB R14, (SI)(AX*1)
	JNE  done
	DECL DX
	JNE  separator

framed:
	MOVL    (R8), AX
	INCL    AX
	MOVL    AX, (DI)(R10*4)
	MOVBLZX (SI)(AX*1), CX
	CMPB    frameRun_suspect(R12)(CX*1), $0
	JNE     suspect

usual:
	ADDQ R9, R8
	INCQ R10
	CMPQ R10, R11
	JNE  row

done:
	MOVQ R10, rows+48(FP)
	RET

suspect:
	LEAL -1(AX), DX

nextByte:
	INCL    DX
	CMPL    DX, BX
	JCC     done
	MOVBLZX (SI)(DX*1), CX
	BLANK(R14, nextByte)
	NO_RECORD(frameRun_headerStart(R12), done)
	JMP     usual

// COLUMN loads a run: SI is the window, R8 the mark before the field and R9 the step to the next, DI the
// cell and R10 the step to the next, and R11 the rows that are left.
#define COLUMN \
	MOVQ columnRun_src(R12), SI \
	MOVQ columnRun_marks(R12), R8 \
	MOVQ columnRun_markStep(R12), R9 \
	MOVQ columnRun_cell(R12), DI \
	MOVQ columnRun_rowSize(R12), R10 \
	MOVQ columnRun_rows(R12), R11

// func stringCells(run *columnRun) (rows int)
TEXT ·stringCells(SB), NOSPLIT, $0-16
	MOVQ run+0(FP), R12
	COLUMN
	MOVQ columnRun_shift(R12), R13
	MOVL columnRun_quote(R12), R14
	MOVL columnRun_shortest(R12), R15

field:
	MOVL    (R8), AX
	MOVL    4(R8), CX
	INCL    AX
	SUBL    AX, CX
	CMPL    CX, R15
	JCS     done
	MOVBLZX (SI)(AX*1), DX
	CMPL    DX, R14
	JEQ     quoted

span:
	ADDL R13, AX
	MOVL AX, (DI)
	MOVL CX, 4(DI)
	ADDQ R9, R8
	ADDQ R10, DI
	SUBQ R10, R13
	DECQ R11
	JNE  field

done:
	MOVQ columnRun_rows(R12), AX
	SUBQ R11, AX
	MOVQ AX, rows+8(FP)
	RET

quoted:
	INCL AX
	SUBL $2, CX
	JMP  span

#define BYTES(name, low, high) \
	DATA name<>+0(SB)/8, $low \
	DATA name<>+8(SB)/8, $high \
	DATA name<>+16(SB)/8, $low \
	DATA name<>+24(SB)/8, $high \
	GLOBL name<>(SB), RODATA|NOPTR, $32

#define WORDS(name, word) BYTES(name, word, word)

WORDS(zeroChar, 0x3030303030303030)
WORDS(minusChar, 0xfdfdfdfdfdfdfdfd) // less '0'
WORDS(pointChar, 0xfefefefefefefefe)
WORDS(nines, 0x0909090909090909)
WORDS(minusWeights, 0x2020202020202020)
BYTES(pointWeights, 0x494a4b4c4d4e4f50, 0x4142434445464748)
WORDS(pointPlace, 0x1f1f1f1f1f1f1f1f)
BYTES(lastByte, 0, 0xff00000000000000)
BYTES(indexes, 0x0706050403020100, 0x0f0e0d0c0b0a0908)
WORDS(pastEnd, 0x7070707070707070)   // added to an index, it makes one that is out of range give a zero
WORDS(tens, 0x010a010a010a010a)
WORDS(hundreds, 0x0001006400010064)
WORDS(myriads, 0x0001271000012710)
WORDS(eightDigits, 100000000)
WORDS(minusBit, const_minusWeight)
WORDS(twoTo52, 0x4330000000000000)

// FIELD leaves in AX the end of the field after the mark at R8, and in CX its size less 1, and moves R8 on.
#define FIELD \
	MOVL 4(R8), AX \
	LEAL -2(AX), CX \
	SUBL (R8), CX \
	ADDQ R9, R8 \
	CMPL CX, $const_numberSize \
	JCC  done

// LOW and HIGH load a half of text with the bytes that a field ends, and of keep with the mask of the field.
#define LOW(text, keep) \
	FIELD \
	VMOVDQU -16(SI)(AX*1), text \
	VMOVDQU 1(R14)(CX*1), keep

#define HIGH(text, keep) \
	FIELD \
	VINSERTI128 $1, -16(SI)(AX*1), text, text \
	VINSERTI128 $1, 1(R14)(CX*1), keep, keep

// PARSE turns two fields into their digits, in fours and at the column's scale. It turns keep into the sums
// of their weights, and sets bits of Y4 if one has a stray byte, ends in no digit, or has too many.
#define PARSE(text, keep) \
	VPSUBB     zeroChar<>(SB), text, text \
	VPAND      keep, text, text \
	VPSLLDQ    $1, keep, keep \
	VPCMPEQB   minusChar<>(SB), text, Y5 \
	VPANDN     Y5, keep, Y5 \
	VPCMPEQB   pointChar<>(SB), text, Y6 \
	VPOR       Y5, Y6, Y7 \
	VPANDN     text, Y7, text \
	VPAND      lastByte<>(SB), Y7, Y7 \
	VPOR       Y7, Y4, Y4 \
	VPSUBUSB   nines<>(SB), text, Y7 \
	VPOR       Y7, Y4, Y4 \
	VPAND      minusWeights<>(SB), Y5, Y5 \
	VPAND      pointWeights<>(SB), Y6, Y6 \
	VPOR       Y5, Y6, keep \
	VPSADBW    Y8, keep, keep \
	VPSHUFD    $0x4e, keep, Y5 \
	VPADDQ     Y5, keep, keep \
	VPSHUFB    Y8, keep, Y5 \
	VPAND      pointPlace<>(SB), Y5, Y5 \
	VPSUBB     Y5, Y9, Y6 \
	VPADDB     indexes<>(SB), Y5, Y5 \
	VPCMPGTB   Y5, Y10, Y5 \
	VPAND      text, Y5, Y5 \
	VPOR       Y5, Y4, Y4 \
	VPADDUSB   pastEnd<>(SB), Y6, Y6 \
	VPSHUFB    Y6, text, text \
	VPMADDUBSW tens<>(SB), text, text \
	VPMADDWD   hundreds<>(SB), text, text

// func numberCells(run *columnRun, form *numberForm) (rows int)
//
// Y8 is zero. Y9 to Y14 are the form's order, scale, limit, two bounds and divisor. The last four rows may
// overlap those before them.
TEXT ·numberCells(SB), NOSPLIT, $0-24
	MOVQ           run+0(FP), R12
	COLUMN
	MOVQ           form+8(FP), R13
	MOVQ           numberForm_divisor(R13), R15
	LEAQ           ·vectorTables+numberTables_keep(SB), R14
	VPXOR          Y8, Y8, Y8
	VBROADCASTI128 numberForm_order(R13), Y9
	VPBROADCASTB   numberForm_scale(R13), Y10
	VPBROADCASTQ   numberForm_limit(R13), Y11
	VPBROADCASTQ   numberForm_largest(R13), Y12
	VPBROADCASTQ   numberForm_largest+8(R13), Y13
	VPBROADCASTQ   numberForm_divisor(R13), Y14
	MOVQ           R11, R13 // the rows that are left, without overlap

four:
	LOW(X0, X1)
	LOW(X2, X3)
	HIGH(Y0, Y1)
	HIGH(Y2, Y3)
	VPXOR Y4, Y4, Y4
	PARSE(Y0, Y1)
	PARSE(Y2, Y3)

	// Y0 becomes the magnitudes, and Y3 all ones for those that are negative.
	VPACKUSDW   Y2, Y0, Y0
	VPMADDWD    myriads<>(SB), Y0, Y0
	VPSRLQ      $32, Y0, Y2
	VPMULUDQ    eightDigits<>(SB), Y0, Y0
	VPADDQ      Y2, Y0, Y0
	VPUNPCKLQDQ Y3, Y1, Y1
	VPAND       minusBit<>(SB), Y1, Y3
	VPXOR       Y3, Y1, Y1
	VPCMPGTQ    Y8, Y3, Y3
	VPCMPGTQ    Y11, Y1, Y1
	VPBLENDVB   Y3, Y12, Y13, Y2
	VPCMPGTQ    Y2, Y0, Y2
	VPOR        Y1, Y4, Y4
	VPOR        Y2, Y4, Y4
	VPTEST      Y4, Y4
	JNE         done
	TESTQ       R15, R15
	JNE         floats
	VPXOR       Y3, Y0, Y0
	VPSUBQ      Y3, Y0, Y0

store:
	VEXTRACTI128 $1, Y0, X1
	VMOVQ        X0, (DI)
	VMOVHPS      X0, (DI)(R10*1)
	LEAQ         (DI)(R10*2), DI
	VMOVQ        X1, (DI)
	VMOVHPS      X1, (DI)(R10*1)
	LEAQ         (DI)(R10*2), DI
	SUBQ         $4, R11
	MOVQ         R11, R13
	CMPQ         R11, $4
	JCC          four
	TESTQ        R11, R11
	JEQ          done

	// Step back, so that four are left.
	SUBQ  $4, R11
	MOVQ  R11, AX
	IMULQ R9, AX
	ADDQ  AX, R8
	IMULQ R10, R11
	ADDQ  R11, DI
	MOVL  $4, R11
	JMP   four

done:
	MOVQ columnRun_rows(R12), AX
	SUBQ R13, AX
	MOVQ AX, rows+16(FP)
	VZEROUPPER
	RET

floats:
	VPOR   twoTo52<>(SB), Y0, Y0
	VSUBPD twoTo52<>(SB), Y0, Y0
	VDIVPD Y14, Y0, Y0
	VPSLLQ $63, Y3, Y3
	VPOR   Y3, Y0, Y0
	JMP    store
