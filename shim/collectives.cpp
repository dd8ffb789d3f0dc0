#include "shim/collectives.h"

#include "shim/call/intercept.h"
#include "shim/call/native.h"
#include "shim/directory.h"

namespace venturi {
namespace {

template <class Count>
[[gnu::always_inline]] inline int enter(Collective collective, MPI_Comm comm, const Side& send,
                                        const Side& receive, int root = 0,
                                        MPI_Op op = MPI_OP_NULL) {
  constexpr bool large = sizeof(Count) > sizeof(int);
  if (!Directory::bypasses(comm)) {
    const std::optional<int> result = intercept({collective, large, comm, send, receive, root, op});
    if (result) return *result;
  }
  return call_native_as<Count>({collective, large, comm, send, receive, root, op});
}

}  // namespace

template <class Count>
[[gnu::hot]] int bcast(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  return enter<Count>(Collective::bcast, comm, {buffer, type, count}, {buffer, type, count}, root);
}

template <class Count>
[[gnu::hot]] int reduce(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
                        int root, MPI_Comm comm) {
  return enter<Count>(Collective::reduce, comm, {send, type, count}, {receive, type, count}, root,
                      op);
}

template <class Count>
[[gnu::hot]] int allreduce(const void* send, void* receive, Count count, MPI_Datatype type,
                           MPI_Op op, MPI_Comm comm) {
  return enter<Count>(Collective::allreduce, comm, {send, type, count}, {receive, type, count}, 0,
                      op);
}

template <class Count>
[[gnu::hot]] int reduce_scatter(const void* send, void* receive, const Count* counts,
                                MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return enter<Count>(Collective::reduce_scatter, comm, {send, type, 0, Numbers(counts)},
                      {receive, type}, 0, op);
}

template <class Count>
[[gnu::hot]] int reduce_scatter_block(const void* send, void* receive, Count count,
                                      MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return enter<Count>(Collective::reduce_scatter_block, comm, {send, type, count},
                      {receive, type, count}, 0, op);
}

template <class Count>
[[gnu::hot]] int allgather(const void* send, Count send_count, MPI_Datatype send_type,
                           void* receive, Count receive_count, MPI_Datatype receive_type,
                           MPI_Comm comm) {
  return enter<Count>(Collective::allgather, comm, {send, send_type, send_count},
                      {receive, receive_type, receive_count});
}

template <class Count, class Offset>
[[gnu::hot]] int allgatherv(const void* send, Count send_count, MPI_Datatype send_type,
                            void* receive, const Count* receive_counts,
                            const Offset* receive_offsets, MPI_Datatype receive_type,
                            MPI_Comm comm) {
  return enter<Count>(
      Collective::allgatherv, comm, {send, send_type, send_count},
      {receive, receive_type, 0, Numbers(receive_counts), Numbers(receive_offsets)});
}

template <class Count>
[[gnu::hot]] int scatter(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
                         Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm) {
  return enter<Count>(Collective::scatter, comm, {send, send_type, send_count},
                      {receive, receive_type, receive_count}, root);
}

template <class Count>
[[gnu::hot]] int gather(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
                        Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm) {
  return enter<Count>(Collective::gather, comm, {send, send_type, send_count},
                      {receive, receive_type, receive_count}, root);
}

template <class Count>
[[gnu::hot]] int alltoall(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
                          Count receive_count, MPI_Datatype receive_type, MPI_Comm comm) {
  return enter<Count>(Collective::alltoall, comm, {send, send_type, send_count},
                      {receive, receive_type, receive_count});
}

template <class Count, class Offset>
[[gnu::hot]] int alltoallv(const void* send, const Count* send_counts, const Offset* send_offsets,
                           MPI_Datatype send_type, void* receive, const Count* receive_counts,
                           const Offset* receive_offsets, MPI_Datatype receive_type,
                           MPI_Comm comm) {
  return enter<Count>(
      Collective::alltoallv, comm,
      {send, send_type, 0, Numbers(send_counts), Numbers(send_offsets)},
      {receive, receive_type, 0, Numbers(receive_counts), Numbers(receive_offsets)});
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define VENTURI_INSTANTIATE(Count, Offset)                                                        \
  template int bcast(void*, Count, MPI_Datatype, int, MPI_Comm);                                  \
  template int reduce(const void*, void*, Count, MPI_Datatype, MPI_Op, int, MPI_Comm);            \
  template int allreduce(const void*, void*, Count, MPI_Datatype, MPI_Op, MPI_Comm);              \
  template int reduce_scatter(const void*, void*, const Count*, MPI_Datatype, MPI_Op, MPI_Comm);  \
  template int reduce_scatter_block(const void*, void*, Count, MPI_Datatype, MPI_Op, MPI_Comm);   \
  template int allgather(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, MPI_Comm); \
  template int allgatherv(const void*, Count, MPI_Datatype, void*, const Count*, const Offset*,   \
                          MPI_Datatype, MPI_Comm);                                                \
  template int scatter(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, int,         \
                       MPI_Comm);                                                                 \
  template int gather(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, int,          \
                      MPI_Comm);                                                                  \
  template int alltoall(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, MPI_Comm);  \
  template int alltoallv(const void*, const Count*, const Offset*, MPI_Datatype, void*,           \
                         const Count*, const Offset*, MPI_Datatype, MPI_Comm);
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_INSTANTIATE(int, int)
#if MPI_VERSION >= 4
VENTURI_INSTANTIATE(MPI_Count, MPI_Aint)
#endif

}  // namespace venturi
