#include "go_asm.h"
#include "textflag.h"

// DIGITS is table.EightDigits for AX, but gives the digits as numbers. It changes BX.
#define DIGITS \
	IMUL3Q $109951163, AX, BX \
	SHRQ   $40, BX \
	SHLQ   $32, AX \
	IMULQ  fours<>(SB), BX \
	ADDQ   BX, AX \
	IMUL3Q $10486, AX, BX \
	SHRQ   $20, BX \
	ANDQ   twoLanes<>(SB), BX \
	SHLQ   $16, AX \
	IMUL3Q $(1-(100<<16)), BX, BX \
	ADDQ   BX, AX \
	IMUL3Q $103, AX, BX \
	SHRQ   $10, BX \
	ANDQ   fourLanes<>(SB), BX \
	SHLQ   $8, AX \
	IMUL3Q $(1-(10<<8)), BX, BX \
	ADDQ   BX, AX

// TRIMMED writes the digits in AX without their leading zeros. It changes BX and CX.
#define TRIMMED \
	MOVQ   AX, CX \
	BTSQ   $56, CX \
	TZCNTQ CX, CX \
	ANDL   $56, CX \
	ORQ    zeros<>(SB), AX \
	SHRQ   CX, AX \
	MOVQ   AX, (DI) \
	SHRL   $3, CX \
	ADDQ   $8, DI \
	SUBQ   CX, DI

DATA fours<>(SB)/8, $(1-(10000<<32))
GLOBL fours<>(SB), RODATA|NOPTR, $8
DATA twoLanes<>(SB)/8, $0x0000007f0000007f
GLOBL twoLanes<>(SB), RODATA|NOPTR, $8
DATA fourLanes<>(SB)/8, $0x000f000f000f000f
GLOBL fourLanes<>(SB), RODATA|NOPTR, $8
DATA zeros<>(SB)/8, $0x3030303030303030
GLOBL zeros<>(SB), RODATA|NOPTR, $8

// func formatAVX2(c *commonLines, out, in []byte)
//
// SI and DI are the next value and its text, and R8 and R9 the last places where they may start. R10 and
// R11 are where the record and its line start. R12 counts the values left in the record, R13 the fields so
// far, and R14 says whether a nil in last place is dropped.
TEXT ·formatAVX2(SB), NOSPLIT, $0-56
	MOVQ c+0(FP), R15
	MOVQ out_base+8(FP), DI
	MOVQ out_len+16(FP), R9
	LEAQ -32(DI)(R9*1), R9
	MOVQ in_base+32(FP), SI
	MOVQ in_len+40(FP), R8
	LEAQ -33(SI)(R8*1), R8
	XORL R13, R13

record:
	MOVQ    SI, R10
	MOVQ    DI, R11
	MOVL    $2, R12
	MOVBLZX commonLines_dropsNil+1(R15), R14

value:
	CMPQ    SI, R8
	JGT     done
	CMPQ    DI, R9
	JGT     done
	MOVBLZX (SI), DX
	LEAL    -0xa0(DX), CX
	CMPL    CX, $32
	JCC     other
	VMOVDQU 1(SI), Y0
	VMOVDQU Y0, (DI)
	LEAQ    (1-0xa0)(SI)(DX*1), SI
	ADDQ    CX, DI

field:
	MOVB $'\t', (DI)
	INCQ DI
	INCQ R13

next:
	DECL R12
	JNE  value
	CMPQ DI, R11
	JEQ  done
	MOVB $'\n', -1(DI)
	MOVQ R13, commonLines_fields(R15)
	INCQ commonLines_lines(R15)
	JMP  record

other:
	LEAL -0xcc(DX), CX
	CMPL CX, $8
	JCS  wideInteger
	LEAL -0x91(DX), CX
	CMPL CX, $15
	JCC  notArray
	XORL AX, AX
	CMPL R12, $1
	CMOVLEQ AX, R14
	LEAL (R12)(CX*1), R12
	INCQ SI
	JMP  value

notArray:
	CMPL    DX, $0xd9
	JEQ     longString
	CMPL    DX, $0xc0
	JEQ     nil
	MOVBQSX DX, AX
	INCQ    SI
	CMPQ    AX, $-32
	JGE     integer

done:
	SUBQ in_base+32(FP), R10
	MOVQ R10, commonLines_read(R15)
	SUBQ out_base+8(FP), R11
	MOVQ R11, commonLines_written(R15)
	VZEROUPPER
	RET

nil:
	MOVQ SI, AX
	INCQ SI
	CMPQ AX, R10
	JEQ  nilKey
	CMPL R12, $1
	JNE  done
	TESTL R14, R14
	JNE  next
	JMP  done

nilKey:
	CMPB commonLines_dropsNil(R15), $0
	JNE  next
	JMP  done

longString:
	MOVBLZX 1(SI), CX
	LEAQ    1(SI)(CX*1), AX
	CMPQ    AX, R8
	JGT     done
	LEAQ    (DI)(CX*1), DX
	CMPQ    DX, R9
	JGT     done
	XORL    BX, BX

copy:
	VMOVDQU 2(SI)(BX*1), Y0
	VMOVDQU Y0, (DI)(BX*1)
	ADDL    $32, BX
	CMPL    BX, CX
	JCS     copy
	LEAQ    1(AX), SI
	MOVQ    DX, DI
	JMP     field

wideInteger:
	MOVQ   1(SI), AX
	BSWAPQ AX
	ANDL   $3, CX
	MOVL   $1, BX
	SHLL   CX, BX
	LEAQ   1(SI)(BX*1), SI
	IMUL3L $-8, BX, CX
	CMPL   DX, $0xd0
	JCC    signed
	SHRQ   CX, AX
	JMP    magnitude

signed:
	SARQ CX, AX

integer:
	MOVB $'-', (DI)
	CQO
	SUBQ DX, DI
	XORQ DX, AX
	SUBQ DX, AX

magnitude:
	CMPQ AX, $100000000
	JCC  manyDigits
	DIGITS
	TRIMMED
	JMP  field

manyDigits:
	MOVQ $10000000000000000, BX
	CMPQ AX, BX
	JCC  done
	MOVQ AX, CX
	MOVQ $0xabcc77118461cefd, BX // with the shift, this divides by 10^8
	MULQ BX
	SHRQ $26, DX
	MOVQ DX, AX
	IMUL3Q $-100000000, DX, DX
	ADDQ CX, DX
	DIGITS
	TRIMMED
	MOVQ DX, AX
	DIGITS
	ORQ  zeros<>(SB), AX
	MOVQ AX, (DI)
	ADDQ $8, DI
	JMP  field
