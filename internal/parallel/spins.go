//go:build !race

package parallel

const spinsPerYield = 20_000
