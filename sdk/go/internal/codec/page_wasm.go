package codec

const pageSize = 64 << 10
