//go:build !linux

package ospipe

func resize(uintptr, int) {}
