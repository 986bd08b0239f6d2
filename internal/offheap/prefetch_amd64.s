#include "textflag.h"

TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVQ       p+0(FP), AX
	PREFETCHT0 (AX)
	RET

TEXT ·PrefetchEach(SB), NOSPLIT, $0-56
	MOVQ  b_base+0(FP), DI
	MOVQ  offsets_base+24(FP), SI
	MOVQ  offsets_len+32(FP), CX
	MOVQ  size+48(FP), DX
	TESTQ CX, CX
	JEQ   done

offset:
	MOVL       (SI), AX
	ADDQ       DI, AX
	PREFETCHT0 (AX)
	MOVQ       DX, BX

line:
	PREFETCHT0 -1(AX)(BX*1)
	SUBQ       $64, BX
	JGT        line
	ADDQ       $4, SI
	DECQ       CX
	JNE        offset

done:
	RET
