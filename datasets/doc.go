// Package datasets makes the sources that solvers draw contexts and samples
// from, and reads the files that their numbers come in.
//
// [NewTable] makes a source of rows held in memory, [NewEpisodes] and
// [NewRegressionEpisodes] one of few-shot episodes, and [FromFunc] and
// [FromSampler] one of a simulator.
//
// [LoadNPY], [LoadNPZ] and [LoadLIBSVM] read arrays, and [LoadImages] images.
// [LoadCSV] reads a [Frame], which an [Encoder] turns into a feature matrix.
// [Groups] say which rows make up each context, and which are held out.
package datasets
