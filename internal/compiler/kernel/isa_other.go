//go:build !amd64 && !arm64

package kernel

func accelerated() []*ISA { return nil }
