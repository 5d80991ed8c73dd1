package cluster

import "testing"

func TestCopiesAreCountedByTheLauncherThatStartedThem(t *testing.T) {
	for _, test := range []struct {
		environment map[string]string
		found       bool
		copies      int
	}{
		{nil, false, 0},
		{map[string]string{"SLURM_NTASKS": "8"}, false, 0},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "1"}, false, 1},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "8", "PMIX_RANK": "0"}, true, 8},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "2", "OMPI_COMM_WORLD_SIZE": "16"}, true, 16},
		{map[string]string{"PMI_SIZE": "3"}, true, 3},
		{map[string]string{"PMIX_RANK": "2"}, true, 3},
	} {
		if l := findLaunch(func(name string) string { return test.environment[name] }); l.found != test.found || l.copies != test.copies {
			t.Errorf("%v gives %+v", test.environment, l)
		}
	}
}

func TestALoneProcessIsAWorldOfOne(t *testing.T) {
	joined, err := Join()
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range []*World{joined, {}, nil} {
		if w.Rank() != 0 || w.Size() != 1 || w.Transport() != nil || w.Close() != nil {
			t.Errorf("%+v is rank %d of %d", w, w.Rank(), w.Size())
		}
	}
}
