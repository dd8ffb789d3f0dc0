// The intercepted collectives. Each has the arguments and the result of its MPI namesake; `Count`
// is int, or MPI_Count for the `_c` form, and `Offset` int or MPI_Aint to match.
#pragma once

#include <mpi.h>

namespace venturi {

template <class Count>
int bcast(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm);

template <class Count>
int reduce(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op, int root,
           MPI_Comm comm);

template <class Count>
int allreduce(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
              MPI_Comm comm);

template <class Count>
int reduce_scatter(const void* send, void* receive, const Count* counts, MPI_Datatype type,
                   MPI_Op op, MPI_Comm comm);

template <class Count>
int reduce_scatter_block(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
                         MPI_Comm comm);

template <class Count>
int allgather(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
              Count receive_count, MPI_Datatype receive_type, MPI_Comm comm);

template <class Count, class Offset>
int allgatherv(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
               const Count* receive_counts, const Offset* receive_offsets,
               MPI_Datatype receive_type, MPI_Comm comm);

template <class Count>
int scatter(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
            Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm);

template <class Count>
int gather(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
           Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm);

template <class Count>
int alltoall(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
             Count receive_count, MPI_Datatype receive_type, MPI_Comm comm);

template <class Count, class Offset>
int alltoallv(const void* send, const Count* send_counts, const Offset* send_offsets,
              MPI_Datatype send_type, void* receive, const Count* receive_counts,
              const Offset* receive_offsets, MPI_Datatype receive_type, MPI_Comm comm);

}  // namespace venturi
