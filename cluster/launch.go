package cluster

import "strconv"

// launch is what the environment says of how this process was started.
type launch struct {
	found bool
	// copies is the least number of processes that were started, and variable the one that says so.
	copies   int
	variable string
}

// findLaunch asks mpirun first, since Slurm's count is then that of mpirun's
// helpers. It leaves out SLURM_NTASKS, which a batch script's lone commands have too.
func findLaunch(getenv func(string) string) launch {
	for _, name := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if copies, err := strconv.Atoi(getenv(name)); err == nil {
			return launch{found: copies > 1 || name == "OMPI_COMM_WORLD_SIZE", copies: copies, variable: name}
		}
	}
	if rank, err := strconv.Atoi(getenv("PMIX_RANK")); err == nil {
		return launch{found: true, copies: rank + 1, variable: "PMIX_RANK"}
	}
	return launch{}
}
