// What Go cannot say to MPI itself. Each function with a result returns MPI's error code.

#include <mpi.h>

// Joins the job, on a communicator that returns its errors.
int csbo_start(int *thread_level, MPI_Comm *comm, int *rank, int *size);

// Counts this rank's cores. One that n ranks may run on counts as 1/n.
int csbo_own_cores(MPI_Comm comm, double *cores);

// Lets a request go on for some microseconds.
int csbo_test(MPI_Request *request, int *done);

// Looks for a message with the tag. Its length is 0 if there is none.
int csbo_probe(MPI_Comm comm, int tag, int *from, int *length);

// Sleeps for less time than Go can.
void csbo_nap(void);

MPI_Datatype csbo_byte(void);
