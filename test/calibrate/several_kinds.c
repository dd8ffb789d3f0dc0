// Its answer bears a small error in both forms of Alltoall and in the bytes of `send_field`, and
// none in an Allgather or in its other sends.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { block = 1 << 16, most_ranks = 2 };
static double sent[most_ranks * block], received[most_ranks * block];

static double received_energy(void) {
  double energy = 0;
  for (int i = 0; i < most_ranks * block; ++i) energy += received[i] * received[i];
  return energy;
}

static int received_other_than(const void* data, size_t bytes) {
  const void* arrived = received;
  return memcmp(data, arrived, bytes) != 0;
}

// The barrier keeps the compiler from turning a call into a jump, which would leave no frame.
__attribute__((noinline)) static void exchange(const void* data, int bytes, int other) {
  MPI_Sendrecv(data, bytes, MPI_BYTE, other, 0, received, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((noinline)) static double send_field(int other) {
  exchange(sent, sizeof sent, other);
  return received_energy();
}

__attribute__((noinline)) static int send_owners(int other) {
  enum { bytes = 20000 };
  exchange(sent, bytes, other);
  return received_other_than(sent, bytes);
}

// Indices, and then values.
__attribute__((noinline)) static int send_packed(int other) {
  enum { count = 10000 };
  static struct {
    int indices[count];
    double values[count];
  } packed;
  for (int i = 0; i < count; ++i) {
    packed.indices[i] = 7 * i;
    packed.values[i] = sent[i];
  }
  exchange(&packed, sizeof packed, other);
  return received_other_than(&packed, sizeof packed);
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

  energy += send_field(1 - rank);
  energy += send_owners(1 - rank);
  energy += send_packed(1 - rank);

  MPI_Allgather(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
  for (int i = 0; i < block; ++i) energy += received[block + i] != sent[i];
  if (rank == 0) printf("energy %.17g\n", energy);
  MPI_Finalize();
  return 0;
}
