//go:build race

package parallel

// The race detector makes an atomic load hundreds of times slower.
const spinsPerYield = 20
