package main

import "github.com/csbo/csbo/examples/internal/presets"

// format1Searches are the first release's default steps, which its checkpoints and kept runs were made with.
var format1Searches = map[string]presets.Search{
	presets.Penalty:    {Iterations: 250, HalvedAfter: 50, Centre: presets.Steps{Outer: 3200, Inner: 2}, Best: presets.Steps{Outer: 1, Inner: 1}},
	presets.RTMLMC:     {Iterations: 2000, HalvedAfter: 400, Centre: presets.Steps{Outer: 1600, Inner: 0.125}, Best: presets.Steps{Outer: 1, Inner: 1}},
	presets.Hessian:    {Iterations: 2700, HalvedAfter: 540, Centre: presets.Steps{Outer: 1600, Inner: 0.125}, Best: presets.Steps{Outer: 1, Inner: 1}},
	presets.DoubleLoop: {Iterations: 2000, HalvedAfter: 400, Centre: presets.Steps{Outer: 400, Inner: 0.5}, Best: presets.Steps{Outer: 2, Inner: 0.5}},
	presets.Reduction:  {Iterations: 80, HalvedAfter: 16, Centre: presets.Steps{Outer: 150, Inner: 1}, Best: presets.Steps{Outer: 1, Inner: 2}},
	presets.OneHot:     {Iterations: 1000, HalvedAfter: 200, Centre: presets.Steps{Outer: 300, Inner: 1}, Best: presets.Steps{Outer: 1, Inner: 1}},
}
