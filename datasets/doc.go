// Package datasets makes the sources that solvers draw contexts and samples
// from, and reads the files that their numbers come in.
//
// [NewTable] makes a source of rows held in memory. [FromFunc] and
// [FromSampler] make one of a simulator. [LoadNPZ] reads NumPy arrays, and
// [LoadCSV] reads a [Frame], which an [Encoder] turns into a feature matrix.
package datasets
