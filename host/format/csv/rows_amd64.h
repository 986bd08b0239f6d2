// The two halves of rowReader.needsCheck, for a row that starts at (SI)(AX*1).

// BLANK jumps to label if the byte in CX could be part of a blank row.
#define BLANK(separator, label) \
	CMPB CX, $'"' \
	JLS  label \
	CMPB CX, separator \
	JEQ  label

// NO_RECORD jumps to label if the row starts with "# ", as the header does, or with a byte order mark. It changes CX.
#define NO_RECORD(headerStart, label) \
	MOVL (SI)(AX*1), CX \
	CMPW CX, $0x2023 \
	JEQ  label \
	SHLL $8, CX \
	CMPL CX, headerStart \
	JEQ  label \
	CMPL CX, $0xbfbbef00 \
	JEQ  label
