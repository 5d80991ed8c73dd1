package sparse

import "slices"

// eliminationTree gives each column of L its parent: the first row below the diagonal in which it has an entry.
// lower is the matrix's strict lower triangle (Liu, 1986).
func eliminationTree(lower *Matrix) []int32 {
	parent := slices.Repeat([]int32{none}, lower.Rows())
	ancestor := slices.Clone(parent)
	for i := range int32(len(parent)) {
		for _, j := range lower.Index[lower.Start[i]:lower.Start[i+1]] {
			for j != none && j != i {
				next := ancestor[j]
				ancestor[j] = i
				if next == none {
					parent[j] = i
				}
				j = next
			}
		}
	}
	return parent
}

// postorder renumbers a forest whose parents follow their children, so that each subtree is a run that ends with its root.
func postorder(parent []int32) (place []int32) {
	size := slices.Repeat([]int32{1}, len(parent))
	for j, p := range parent {
		if p != none {
			size[p] += size[j]
		}
	}
	// end is where the next child's run ends.
	place, end, rootsEnd := make([]int32, len(parent)), make([]int32, len(parent)), int32(len(parent))
	for j, p := range slices.Backward(parent) {
		free := &rootsEnd
		if p != none {
			free = &end[p]
		}
		place[j], end[j] = *free-1, *free-1
		*free -= size[j]
	}
	return place
}

// columnCounts counts the entries of each column of L below the diagonal, in time near that of reading the matrix.
// upper is its strict upper triangle, and the tree is in postorder.
//
// Row i of L is a subtree. It puts +1 on each of the row's entries in the matrix, −1 on the common ancestor
// of each two in turn, and −1 on i. The sum under a column is then 1 if the row holds it (Gilbert, Ng and Peyton, 1994).
func columnCounts(upper *Matrix, parent []int32) []int {
	n := len(parent)
	counts, last, ancestor := make([]int, n), slices.Repeat([]int32{none}, n), make([]int32, n)
	for j := range ancestor {
		ancestor[j] = int32(j)
	}
	for j := range n {
		for _, i := range upper.Index[upper.Start[j]:upper.Start[j+1]] {
			common := i
			if last[i] != none {
				for common = last[i]; ancestor[common] != common; common = ancestor[common] {
					ancestor[common] = ancestor[ancestor[common]]
				}
			}
			counts[j]++
			counts[common]--
			last[i] = int32(j)
		}
		if p := parent[j]; p != none {
			ancestor[j] = p
			counts[p] += counts[j]
		}
	}
	return counts
}
