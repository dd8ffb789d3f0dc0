// An ordinary MPI program. Each rank exits with 0 only if the root's data arrived.
#include <mpi.h>

enum { count = 1 << 16 };

int main(int argc, char** argv) {
  static int data[count];
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < count && rank == 0; ++i) data[i] = i;
  MPI_Bcast(data, count, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  for (int i = 0; i < count; ++i) {
    if (data[i] != i) return 1;
  }
  return 0;
}
