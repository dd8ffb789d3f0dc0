// Its answer bears a small error in both forms of Alltoall and in a send, and none in an Allgather.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { block = 1 << 16, most_ranks = 2 };
static double sent[most_ranks * block], received[most_ranks * block];

static double received_energy(void) {
  double energy = 0;
  for (int i = 0; i < most_ranks * block; ++i) energy += received[i] * received[i];
  return energy;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < most_ranks * block; ++i) sent[i] = sin((double)i * i + 1);

  double energy = 0;
  MPI_Alltoall(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
  energy += received_energy();

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ialltoall(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  energy += received_energy();

  MPI_Sendrecv(sent, most_ranks * block, MPI_DOUBLE, 1 - rank, 0, received, most_ranks * block,
               MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  energy += received_energy();

  MPI_Allgather(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
  for (int i = 0; i < block; ++i) energy += received[block + i] != sent[i];
  if (rank == 0) printf("energy %.17g\n", energy);
  MPI_Finalize();
  return 0;
}
