/* Searches a random directed graph breadth first from several roots, sending 64-bit pairs of a
   vertex and its parent by Alltoallv. The checksum is the same at any rank count. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { degree = 16, roots = 6 };
static const int64_t vertices = 1 << 20;
static int rank, ranks;

static uint64_t mix(uint64_t x) {
  for (int round = 0; round < 2; round++) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U + 1;
  return x ^ x >> 29;
}

static int64_t neighbour(int64_t vertex, int k) {
  return mix(vertex * degree + k) & (vertices - 1);
}

static void* resized(void* old, size_t bytes) {
  void* memory = realloc(old, bytes + 1);
  if (!memory) MPI_Abort(MPI_COMM_WORLD, 1);
  return memory;
}

/* Returns the sum of the counts. */
static int find_offsets(const int* counts, int* offsets) {
  int total = 0;
  for (int r = 0; r < ranks; r++) {
    offsets[r] = total;
    total += counts[r];
  }
  return total;
}

/* Sends each edge from a vertex at `depth` to the owner of its end. Returns how many integers
   arrived in `*in`. Vertex v lives on rank v % ranks, in slot v / ranks. */
static int exchange_edges(const int* level, int64_t slots, int depth, int64_t** in) {
  static int64_t* out;
  int send[ranks], send_at[ranks], receive[ranks], receive_at[ranks], next[ranks];
  for (int r = 0; r < ranks; r++) send[r] = 0;
  for (int64_t s = 0; s < slots; s++) {
    for (int k = 0; level[s] == depth && k < degree; k++) {
      send[neighbour(s * ranks + rank, k) % ranks] += 2;
    }
  }
  out = resized(out, find_offsets(send, send_at) * sizeof *out);
  find_offsets(send, next);
  for (int64_t s = 0; s < slots; s++) {
    for (int k = 0; level[s] == depth && k < degree; k++) {
      const int64_t from = s * ranks + rank, to = neighbour(from, k);
      int* at = &next[to % ranks];
      out[(*at)++] = to;
      out[(*at)++] = from;
    }
  }

  MPI_Alltoall(send, 1, MPI_INT, receive, 1, MPI_INT, MPI_COMM_WORLD);
  const int total = find_offsets(receive, receive_at);
  *in = resized(*in, total * sizeof **in);
  MPI_Alltoallv(out, send, send_at, MPI_INT64_T, *in, receive, receive_at, MPI_INT64_T,
                MPI_COMM_WORLD);
  return total;
}

/* Returns this rank's part of the checksum. Of several parents in one level the smallest wins. */
static uint64_t search(int64_t root, int64_t* reached) {
  static int64_t* in;
  const int64_t slots = (vertices - rank + ranks - 1) / ranks;
  int64_t* parent = resized(NULL, slots * sizeof *parent);
  int* level = resized(NULL, slots * sizeof *level);
  for (int64_t s = 0; s < slots; s++) level[s] = -1;
  if (root % ranks == rank) {
    level[root / ranks] = 0;
    parent[root / ranks] = root;
  }

  int64_t found = 1;
  for (int depth = 0; found; depth++) {
    *reached += found;
    const int total = exchange_edges(level, slots, depth, &in);
    found = 0;
    for (int i = 0; i < total; i += 2) {
      const int64_t s = in[i] / ranks, from = in[i + 1];
      if (level[s] < 0) {
        level[s] = depth + 1;
        parent[s] = from;
        found++;
      } else if (level[s] == depth + 1 && from < parent[s]) {
        parent[s] = from;
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  }

  uint64_t sum = 0;
  for (int64_t s = 0; s < slots; s++) {
    if (level[s] >= 0) sum += mix(mix(mix(s * ranks + rank) + parent[s]) + level[s]);
  }
  free(parent);
  free(level);
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int64_t reached = 0;
  uint64_t sum = 0;
  for (int r = 0; r < roots; r++) sum += search(mix(r + 1) & (vertices - 1), &reached);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  /* 48 bits, which a double holds exactly. */
  if (rank == 0) printf("reached %" PRId64 "\nchecksum %" PRIu64 "\n", reached, sum >> 16);
  MPI_Finalize();
}
