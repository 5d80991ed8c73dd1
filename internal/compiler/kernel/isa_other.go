//go:build !amd64

package kernel

func accelerated() []*ISA { return nil }
