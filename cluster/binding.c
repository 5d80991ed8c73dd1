//go:build mpi

#define _GNU_SOURCE
#include "binding.h"

#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define TRY(call) do { int code = (call); if (code != MPI_SUCCESS) return code; } while (0)

int csbo_start(int *thread_level, MPI_Comm *comm, int *rank, int *size) {
	// Open MPI and its network drivers set handlers that would crash on a
	// goroutine's stack, and take panics and interrupts away from Go.
	static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGINT, SIGTERM};
	enum { count = sizeof signals / sizeof *signals };
	struct sigaction handlers[count];
	for (int i = 0; i < count; i++) sigaction(signals[i], NULL, &handlers[i]);
	int started = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, thread_level);
	for (int i = 0; i < count; i++) sigaction(signals[i], &handlers[i], NULL);
	TRY(started);

	TRY(MPI_Comm_dup(MPI_COMM_WORLD, comm));
	TRY(MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN));
	TRY(MPI_Comm_rank(*comm, rank));
	return MPI_Comm_size(*comm, size);
}

int csbo_own_cores(MPI_Comm comm, double *cores) {
	enum { most = 1024 };
	int own[most], users[most];
	long online = sysconf(_SC_NPROCESSORS_ONLN);
	for (int i = 0; i < most; i++) own[i] = i < online;
#ifdef __linux__
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
		for (int i = 0; i < most; i++) own[i] = CPU_ISSET(i, &allowed) != 0;
	}
#endif
	MPI_Comm node;
	TRY(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
	TRY(MPI_Allreduce(own, users, most, MPI_INT, MPI_SUM, node));
	*cores = 0;
	for (int i = 0; i < most; i++) {
		if (own[i]) *cores += 1.0 / users[i];
	}
	return MPI_Comm_free(&node);
}

int csbo_test(MPI_Request *request, int *done) {
	for (int i = 0; i < 16 && !*done; i++) TRY(MPI_Test(request, done, MPI_STATUS_IGNORE));
	return MPI_SUCCESS;
}

int csbo_probe(MPI_Comm comm, int tag, int *from, int *length) {
	MPI_Status status;
	int found = 0;
	// A probe that finds nothing takes in new messages only afterwards.
	for (int i = 0; i < 16 && !found; i++) TRY(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &found, &status));
	*length = 0;
	if (!found) return MPI_SUCCESS;
	*from = status.MPI_SOURCE;
	return MPI_Get_count(&status, MPI_BYTE, length);
}

void csbo_nap(void) { nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL); }

MPI_Datatype csbo_byte(void) { return MPI_BYTE; }
