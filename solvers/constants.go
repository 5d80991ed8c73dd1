package solvers

// The constants of [Auto].
var (
	zContexts, zCap, zMinN                          = 8, 16, 8
	zEps, zB1, zB2, zStride, zRoot, zQuarter, zKink = 1e-2, 0.9, 0.999, 2.0, 1.0, 4.0, 4.0
	zSig, zNoise, zRho, zR0, zC, zPower             = 2.0, 1.0, 0.25, 1e-4, 1.0, 4.0
)
