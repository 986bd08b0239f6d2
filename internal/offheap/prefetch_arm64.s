#include "textflag.h"

TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVD p+0(FP), R0
	PRFM (R0), PLDL1KEEP
	RET

TEXT ·PrefetchEach(SB), NOSPLIT, $0-56
	MOVD b_base+0(FP), R0
	MOVD offsets_base+24(FP), R1
	MOVD offsets_len+32(FP), R2
	MOVD size+48(FP), R3
	CBZ  R2, done

offset:
	MOVWU.P 4(R1), R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP
	MOVD    R3, R5

line:
	ADD  R4, R5, R6
	SUB  $1, R6
	PRFM (R6), PLDL1KEEP
	SUBS $64, R5
	BGT  line
	SUB  $1, R2
	CBNZ R2, offset

done:
	RET
