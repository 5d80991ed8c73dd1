package parallel

import "testing"

func TestACrewRunsEachTaskOnceInEachCall(t *testing.T) {
	const calls = 200
	for size := 1; size <= 4; size++ {
		crew := NewCrew(size)
		var counts [2][7]int
		var jobs [2]func()
		for j, length := range []int{2, 7} {
			tasks := make([]func(), length)
			for i := range tasks {
				tasks[i] = func() { counts[j][i]++ }
			}
			jobs[j] = crew.Prepare(tasks...)
		}
		for n := 1; n <= calls; n++ {
			jobs[0]()
			if jobs[1](); counts != [2][7]int{{n, n}, {n, n, n, n, n, n, n}} {
				t.Fatalf("a crew of %d has the counts %v after %d calls", size, counts, n)
			}
		}
	}
}

func TestACrewsTasksRunAtOnce(*testing.T) {
	meeting := make(chan bool)
	meet := NewCrew(2).Prepare(func() { meeting <- true }, func() { <-meeting })
	for range 20 {
		meet() // It hangs if one goroutine takes both.
	}
}
