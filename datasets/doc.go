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
//
// # Limits
//
// Each reader's MaxBytes, and the process's memory limit, refuse a file at these points:
//
//   - Its expanded size, with 1 MiB to spare: gzip is first expanded and discarded, and a plain stream is refused
//     as it passes the limit.
//   - NumPy arrays and images: from their headers, before any is allocated. A header that claims more than its file
//     holds is refused whatever the limit.
//   - A workbook or a Parquet file: from its directory, before any cell is read.
//   - A frame and LIBSVM's arrays: at the line that passes the limit. A frame may take half of the process's limit,
//     which leaves room for its numbers.
//   - One line: at MaxBytes/256, or 1 MiB if that is more.
//
// [Encoder.Encode], [Neighbours] and [GenerateWDRO] keep to the process's limit too.
//
// # Saving
//
// A file is written under a hidden name that starts with .tmp-, and then renamed, with retries for 2 s if another
// program holds it. If its writer is killed, the next save to that folder removes it: at once on the same Unix
// host, and otherwise when it is a day old.
package datasets
