// Collectives with one fault each, which the benchmark must find: as a peer, or preloaded.
#include <mpi.h>

#pragma GCC visibility push(default)
extern "C" {

/// Off by one in the first float.
int peer_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Bcast(buffer, count, type, root, comm);
  if (rank != root) *static_cast<float*>(buffer) += 1;
  return MPI_SUCCESS;
}

/// Declines every case.
int peer_Allreduce(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm) { return MPI_ERR_ARG; }

/// Writes to the root's buffer.
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Bcast(buffer, count, type, root, comm);
  if (rank == root) *static_cast<float*>(buffer) += 1;
  return MPI_SUCCESS;
}

/// Nearly right, but not alike on all ranks.
int MPI_Allreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Allreduce(send, receive, count, type, op, comm);
  *static_cast<float*>(receive) += 1e-3F * float(rank);
  return MPI_SUCCESS;
}

/// Nearly right, but each rank has its own version of a block.
int MPI_Neighbor_allgather(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                           int count, MPI_Datatype type, MPI_Comm comm) {
  PMPI_Neighbor_allgather(send, send_count, send_type, receive, count, type, comm);
  *static_cast<float*>(receive) += 1e-3F;
  return MPI_SUCCESS;
}

/// Off by a fiftieth of the range of rough data.
int MPI_Alltoallw(const void* send, const int send_counts[], const int send_offsets[],
                  const MPI_Datatype send_types[], void* receive, const int counts[],
                  const int offsets[], const MPI_Datatype types[], MPI_Comm comm) {
  PMPI_Alltoallw(send, send_counts, send_offsets, send_types, receive, counts, offsets, types,
                 comm);
  *static_cast<float*>(receive) += 0.02F;
  return MPI_SUCCESS;
}

/// Leaves the last element out.
int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(buffer, count - 1, type, to, tag, comm, request);
}

/// Takes the maximum instead.
int MPI_Iallreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op,
                   MPI_Comm comm, MPI_Request* request) {
  return PMPI_Iallreduce(send, receive, count, type, MPI_MAX, comm, request);
}

/// Does nothing.
int MPI_Gather(const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm) {
  return MPI_SUCCESS;
}
}
#pragma GCC visibility pop
