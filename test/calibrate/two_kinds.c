// Its answer bears a small error in an Alltoall, and none in an Allgather.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { block = 1 << 16, most_ranks = 2 };
static double sent[most_ranks * block], received[most_ranks * block];

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < most_ranks * block; ++i) sent[i] = sin((double)i * i + 1);

  double energy = 0;
  MPI_Alltoall(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
  for (int i = 0; i < most_ranks * block; ++i) energy += received[i] * received[i];

  MPI_Allgather(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
  for (int i = 0; i < block; ++i) energy += received[block + i] != sent[i];
  if (rank == 0) printf("energy %.17g\n", energy);
  MPI_Finalize();
  return 0;
}
