#include "go_asm.h"
#include "textflag.h"

// The 16 bytes from offset n move the first n bytes of a vector to its end, and put zeros before them.
DATA align<>+0(SB)/8, $0x8080808080808080
DATA align<>+8(SB)/8, $0x8080808080808080
DATA align<>+16(SB)/8, $0x0706050403020100
DATA align<>+24(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL align<>(SB), RODATA|NOPTR, $32

// The 16 bytes from offset n are -1, but for the last n.
DATA before<>+0(SB)/8, $-1
DATA before<>+8(SB)/8, $-1
DATA before<>+16(SB)/8, $0
DATA before<>+24(SB)/8, $0
GLOBL before<>(SB), RODATA|NOPTR, $32

DATA spread<>+0(SB)/4, $0x22222222  // a quote
DATA spread<>+4(SB)/4, $0x5c5c5c5c  // a backslash
DATA spread<>+8(SB)/4, $0x1f1f1f1f  // the last control character
DATA spread<>+12(SB)/4, $0x30303030 // '0'
DATA spread<>+16(SB)/4, $0x76767676 // what takes a byte over 9 to 128 or more
DATA spread<>+20(SB)/4, $0x010a010a // the weights of digits in a pair,
DATA spread<>+24(SB)/4, $0x00010064 // of pairs in four digits,
DATA spread<>+28(SB)/4, $0x00012710 // and of fours in eight
GLOBL spread<>(SB), RODATA|NOPTR, $32

#define ACTION (node_quick+quickNode_action)(R10)
#define NODE(field) (node_quick+field)(R10)
#define KEY(field) (key_quick+field)(R11)

// TRY goes to knownKey if the key that R9 predicts at offset is at SI.
#define TRY(offset, otherwise) \
	MOVQ      offset(R9), R11 \
	TESTQ     R11, R11 \
	JEQ       otherwise \
	VPCMPEQB  KEY(quickKey_bytes), Y0, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL      KEY(quickKey_mask), BX \
	TESTL     BX, BX \
	JEQ       otherwise \
	ANDNL     BX, AX, AX \
	JEQ       knownKey

// COPY copies size bytes, and up to 32 more, from low addresses to high. It uses R15 and Y0.
#define COPY(from, to, size, loop) \
	XORL    R15, R15 \
loop: \
	VMOVDQU (from)(R15*1), Y0 \
	VMOVDQU Y0, (to)(R15*1) \
	ADDQ    $32, R15 \
	CMPQ    R15, size \
	JCS     loop

// PUSH starts a frame for the node in R10, unless that leaves none above it.
#define PUSH \
	LEAQ (lineRun__size-2*frame__size)(R12), AX \
	CMPQ R8, AX \
	JCC  unusualValue \
	ADDQ $frame__size, R8 \
	MOVQ R10, frame_node(R8)

// func readLineAVX2(run *lineRun)
//
// R12 is the run. SI is the place in the line, which ends at R13, and DI that in dst, which may reach
// R14 before a value. R8 is the innermost frame, R9 the prediction of a key, R11 the key, and R10 the
// node of a value. A value that leaves by unusualValue has changed nothing.
TEXT ·readLineAVX2(SB), NOSPLIT, $0-8
	MOVQ         run+0(FP), R12
	MOVQ         lineRun_line(R12), SI
	MOVQ         lineRun_size(R12), R13
	ADDQ         SI, R13
	ADDQ         lineRun_pos(R12), SI
	MOVQ         lineRun_dst(R12), DI
	MOVQ         lineRun_room(R12), R14
	ADDQ         DI, R14
	ADDQ         lineRun_n(R12), DI
	LEAQ         lineRun_frames(R12), R8
	ADDQ         lineRun_top(R12), R8
	MOVQ         lineRun_node(R12), R10
	MOVQ         lineRun_key(R12), R11
	VPBROADCASTD spread<>+0(SB), Y7
	VPBROADCASTD spread<>+4(SB), Y8
	VPBROADCASTD spread<>+8(SB), Y9
	VPBROADCASTD spread<>+12(SB), Y10
	VPBROADCASTD spread<>+16(SB), Y11
	VPBROADCASTD spread<>+20(SB), X12
	VPBROADCASTD spread<>+24(SB), X13
	VPBROADCASTD spread<>+28(SB), X14
	MOVQ         lineRun_stop(R12), AX
	CMPQ         AX, $const_atValue
	JEQ          value
	CMPQ         AX, $const_atKnownKey
	JEQ          knownKey

valueEnd:
	CMPB  frame_isList(R8), $0
	JNE   itemEnd
	MOVQ  frame_field(R8), AX
	TESTQ AX, AX
	JEQ   lineEnd
	MOVQ  DI, quickField_end(AX)
	MOVQ  frame_next(R8), R9

key:
	VMOVDQU (SI), Y0
	TRY(prediction_likely, otherKey)

otherKey:
	TRY(prediction_other, unlikelyKey)

unlikelyKey:
	CMPQ SI, R13
	JCC  giveUp
	MOVQ R9, lineRun_predicted(R12)
	MOVQ $const_atKey, AX
	JMP  leave

knownKey:
	ADDQ  KEY(quickKey_size), SI
	MOVQ  key_value(R11), R10
	TESTQ R10, R10
	JEQ   objectEnd
	LEAQ  key_next(R11), AX
	MOVQ  AX, frame_next(R8)
	MOVQ  KEY(quickKey_field), AX
	MOVQ  AX, frame_field(R8)
	MOVQ  DI, quickField_start(AX)
	MOVQ  frame_seen(R8), AX
	MOVQ  KEY(quickKey_bit), BX
	TESTQ AX, BX
	JNE   giveUp
	ORQ   AX, BX
	MOVQ  BX, frame_seen(R8)
	ANDQ  KEY(quickKey_later), AX
	ORQ   AX, frame_disorder(R8)

value:
	CMPQ    SI, R13
	JCC     giveUp
	CMPQ    DI, R14
	JGT     giveUp
	MOVBLZX (SI), DX
	CMPB    DX, $'"'
	JEQ     string
	CMPB    DX, $'9'
	JLS     number
	CMPB    DX, $'{'
	JEQ     object
	CMPB    DX, $'['
	JEQ     list

	// A word. CX is its size and DX its value.
	MOVL    (SI), AX
	MOVL    $4, CX
	MOVBLZX NODE(quickNode_null), DX
	CMPL    AX, $0x6c6c756e // null
	JEQ     word
	MOVL    $0xc3, DX
	CMPL    AX, $0x65757274 // true
	JEQ     truth
	CMPL    AX, $0x736c6166 // fals
	JNE     unusualValue
	CMPB    4(SI), $'e'
	JNE     unusualValue
	INCL    CX
	DECL    DX

truth:
	CMPB ACTION, $const_actionBool
	JEQ  word
	XORL DX, DX

word:
	CMPB  ACTION, $const_actionSkip
	JEQ   passOver
	TESTL DX, DX
	JEQ   unusualValue
	MOVB  DX, (DI)
	INCQ  DI

passOver:
	ADDQ CX, SI
	JMP  valueEnd

string:
	// BX moves to the first quote, backslash or control character.
	CMPB ACTION, $const_actionText
	JHI  unusualValue
	LEAQ 1(SI), BX

scan:
	VMOVDQU   (BX), Y0
	VPCMPEQB  Y0, Y7, Y1
	VPCMPEQB  Y0, Y8, Y2
	VPMINUB   Y0, Y9, Y3
	VPCMPEQB  Y0, Y3, Y3
	VPOR      Y1, Y2, Y2
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y2, AX
	TZCNTL    AX, AX
	LEAQ      (BX)(AX*1), BX
	JCC       scanned
	CMPQ      BX, R13
	JCS       scan

scanned:
	CMPQ BX, R13
	JCC  giveUp
	CMPB (BX), $'"'
	JNE  unusualValue
	LEAQ 1(SI), AX
	CMPB ACTION, $const_actionSkip
	JEQ  stringEnd
	MOVQ BX, CX
	SUBQ AX, CX
	CMPQ CX, $32
	JCC  longString

	LEAL    0xa0(CX), DX
	MOVB    DX, (DI)
	VMOVDQU Y0, 1(DI)
	LEAQ    1(DI)(CX*1), DI

stringEnd:
	LEAQ 1(BX), SI
	JMP  valueEnd

longString:
	CMPQ CX, $256
	JCC  unusualValue
	MOVB $0xd9, (DI)
	MOVB CX, 1(DI)
	ADDQ $2, DI
	COPY(AX, DI, CX, copyString)
	ADDQ CX, DI
	JMP  stringEnd

number:
	// R15 is all ones for a negative number. Its digits start at R9 and take CX bytes, of which BX follow the point.
	XORL      R15, R15
	MOVQ      SI, R9
	CMPB      DX, $'-'
	JNE       digits
	INCQ      R9
	DECQ      R15

digits:
	VMOVDQU   (R9), Y0
	VPSUBB    Y10, Y0, Y0
	VPADDUSB  Y11, Y0, Y1
	VPMOVMSKB Y1, AX
	TZCNTL    AX, CX
	JLS       unusualValue // no digits, or too many
	MOVWLZX   (R9), DX
	XORL      $0x3030, DX
	ROLW      $8, DX
	CMPL      DX, $9
	JLS       unusualValue // a leading zero
	XORL      BX, BX
	MOVBLZX   (R9)(CX*1), DX
	CMPB      DX, $'.'
	JEQ       fraction

digitsEnd:
	ORL  $0x20, DX
	CMPB DX, $'e'
	JEQ  unusualValue
	CMPB ACTION, $const_actionSkip
	JEQ  numberEnd
	CMPL CX, $16
	JHI  unusualValue

	LEAQ    align<>(SB), AX
	VPSHUFB (AX)(CX*1), X0, X0
	TESTL   BX, BX
	JEQ     weigh

	// The digits before the point move up by one, over it.
	LEAQ    before<>(SB), DX
	VMOVDQU 16(AX), X1
	VPADDB  (DX)(BX*1), X1, X1
	VPSHUFB X1, X0, X0

weigh:
	VPMADDUBSW X12, X0, X0
	VPMADDWD   X13, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X14, X0, X0
	VMOVQ      X0, DX
	MOVL       DX, AX
	SHRQ       $32, DX
	IMULQ      $100000000, AX
	ADDQ       DX, AX
	CMPB       ACTION, $const_actionInt
	JNE        float

	MOVBLZX NODE(quickNode_scale), DX
	SUBL    BX, DX
	JCS     unusualValue
	LEAQ    ·intPowers(SB), BX
	IMULQ   (BX)(DX*8), AX
	JOS     unusualValue
	CMPQ    AX, (node_quick+quickNode_largest+8)(R10)(R15*8)
	JGT     unusualValue
	XORQ    R15, AX
	SUBQ    R15, AX
	MOVLQSX AX, DX
	CMPQ    AX, DX
	JNE     wide
	BSWAPL  AX
	MOVB    $0xd2, (DI)
	MOVL    AX, 1(DI)
	ADDQ    $5, DI

numberEnd:
	LEAQ (R9)(CX*1), SI
	JMP  valueEnd

wide:
	MOVB $0xd3, (DI)

eightBytes:
	BSWAPQ AX
	MOVQ   AX, 1(DI)
	ADDQ   $9, DI
	JMP    numberEnd

float:
	// With a point there are at most 15 digits, which a float holds exactly: there is one rounding.
	CMPB       ACTION, $const_actionFloat
	JNE        unusualValue
	LEAQ       ·floatPowers(SB), DX
	VCVTSI2SDQ AX, X12, X0
	VDIVSD     (DX)(BX*8), X0, X0
	VMOVQ      X0, AX
	SHLQ       $63, R15
	ORQ        R15, AX
	MOVB       $0xcb, (DI)
	JMP        eightBytes

fraction:
	INCL    CX
	SHRXQ   CX, AX, AX
	TZCNTL  AX, BX
	JLS     unusualValue // no digits, or too many
	ADDL    BX, CX
	MOVBLZX (R9)(CX*1), DX
	JMP     digitsEnd

object:
	CMPB ACTION, $const_actionTuple
	JEQ  enterObject
	CMPB ACTION, $const_actionSkip
	JNE  unusualValue

	// The decoder decides whether an object that is only checked is worth remembering.
	CMPQ (node_first+prediction_likely)(R10), $0
	JEQ  unusualValue

enterObject:
	PUSH
	MOVL NODE(quickNode_head), AX
	MOVL AX, (DI)
	MOVL NODE(quickNode_headSize), AX
	ADDQ AX, DI
	MOVB $0, frame_isList(R8)
	MOVQ DI, frame_start(R8)
	MOVQ $0, frame_seen(R8)
	MOVQ $0, frame_disorder(R8)
	LEAQ node_first(R10), R9
	JMP  key

objectEnd:
	MOVQ frame_node(R8), R10
	MOVQ frame_seen(R8), R9
	MOVQ R9, AX
	XORQ NODE(quickNode_all), AX
	ORQ  frame_disorder(R8), AX
	JNE  reorder

pop:
	SUBQ $frame__size, R8
	JMP  valueEnd

reorder:
	// The fields are copied in order to a place past the tuple, at BX, and then back. R9 has the bits
	// of those that are left, R11 is the next, and DX counts them.
	MOVQ NODE(quickNode_fields), R11
	MOVQ (node_quick+quickNode_fields+8)(R10), DX
	LEAQ (const_maxQuickFields+32)(DI), R10
	LEAQ const_maxQuickFields(R10)(DI*1), AX
	SUBQ frame_start(R8), AX
	CMPQ AX, R14
	JGT  giveUp
	MOVQ R10, BX

field:
	SHRQ    $1, R9
	JCS     present
	MOVBLZX quickField_missing(R11), AX
	TESTL   AX, AX
	JEQ     giveUp
	MOVB    AX, (BX)
	INCQ    BX
	JMP     nextField

present:
	MOVQ quickField_start(R11), AX
	MOVQ quickField_end(R11), CX
	SUBQ AX, CX
	COPY(AX, BX, CX, copyField)
	ADDQ CX, BX

nextField:
	ADDQ $quickField__size, R11
	DECQ DX
	JNE  field
	SUBQ R10, BX
	MOVQ frame_start(R8), DI
	COPY(R10, DI, BX, copyBack)
	ADDQ BX, DI
	JMP  pop

list:
	CMPQ node_item(R10), $0
	JEQ  unusualValue
	CMPB ACTION, $const_actionList
	JEQ  enterList
	CMPB ACTION, $const_actionSkip
	JNE  unusualValue

enterList:
	CMPB 1(SI), $' '
	JLS  unusualValue
	PUSH
	MOVB $1, frame_isList(R8)
	MOVQ DI, frame_start(R8)
	MOVQ $0, frame_count(R8)
	CMPB ACTION, $const_actionSkip
	JEQ  firstItem
	INCQ DI

firstItem:
	INCQ SI
	CMPB (SI), $']'
	JEQ  listEnd
	MOVQ node_item(R10), R10
	JMP  value

itemEnd:
	INCQ frame_count(R8)
	MOVQ frame_node(R8), R10
	CMPB (SI), $','
	JNE  lastItem
	MOVQ node_item(R10), R10
	INCQ SI
	CMPB (SI), $' '
	JNE  value
	INCQ SI
	JMP  value

lastItem:
	CMPB (SI), $']'
	JNE  giveUp

listEnd:
	INCQ SI
	CMPB ACTION, $const_actionSkip
	JEQ  pop
	MOVQ frame_count(R8), AX
	CMPQ AX, $16
	JCC  longList
	MOVQ frame_start(R8), BX
	ORL  $0x90, AX
	MOVB AX, (BX)
	JMP  pop

longList:
	SUBQ $frame__size, R8
	MOVQ $const_afterLongList, AX
	JMP  leave

unusualValue:
	MOVQ R10, lineRun_node(R12)
	MOVQ $const_atValue, AX
	JMP  leave

lineEnd:
	MOVQ $const_atEnd, AX
	JMP  leave

giveUp:
	MOVQ $const_givenUp, AX

leave:
	MOVQ AX, lineRun_stop(R12)
	SUBQ lineRun_line(R12), SI
	MOVQ SI, lineRun_pos(R12)
	SUBQ lineRun_dst(R12), DI
	MOVQ DI, lineRun_n(R12)
	LEAQ lineRun_frames(R12), AX
	SUBQ AX, R8
	MOVQ R8, lineRun_top(R12)
	VZEROUPPER
	RET
