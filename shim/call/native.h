// Any intercepted call, through PMPI. Inline, so that an entry point can reduce it to one jump.
#pragma once

#include <type_traits>

#include "shim/call/arguments.h"

#if MPI_VERSION >= 4
#define VENTURI_NATIVE(name) pick_form<Count>(PMPI_##name, PMPI_##name##_c)
// A library with MPICH's ABI may be older than our headers. Its programs then make no such calls.
#pragma weak PMPI_Bcast_c
#pragma weak PMPI_Reduce_c
#pragma weak PMPI_Allreduce_c
#pragma weak PMPI_Allgather_c
#pragma weak PMPI_Allgatherv_c
#pragma weak PMPI_Scatter_c
#pragma weak PMPI_Gather_c
#pragma weak PMPI_Reduce_scatter_c
#pragma weak PMPI_Reduce_scatter_block_c
#pragma weak PMPI_Alltoall_c
#pragma weak PMPI_Alltoallv_c
#else
#define VENTURI_NATIVE(name) PMPI_##name
#endif

namespace venturi {

template <class Count>
auto pick_form([[maybe_unused]] auto plain, [[maybe_unused]] auto large) {
  if constexpr (std::is_same_v<Count, int>) {
    return plain;
  } else {
    return large;
  }
}

template <class Count, class Offset = std::conditional_t<std::is_same_v<Count, int>, int, MPI_Aint>>
[[gnu::always_inline]] inline int call_native_as(const Arguments& a) {
  const Side& in = a.send;
  const Side& out = a.receive;
  void* result = const_cast<void*>(out.buffer);
  const auto in_count = static_cast<Count>(in.count);
  const auto out_count = static_cast<Count>(out.count);
  switch (a.collective) {
    case Collective::bcast:
      return VENTURI_NATIVE(Bcast)(result, out_count, out.type, a.root, a.comm);
    case Collective::reduce:
      return VENTURI_NATIVE(Reduce)(in.buffer, result, out_count, out.type, a.op, a.root, a.comm);
    case Collective::allreduce:
      return VENTURI_NATIVE(Allreduce)(in.buffer, result, out_count, out.type, a.op, a.comm);
    case Collective::allgather:
      return VENTURI_NATIVE(Allgather)(in.buffer, in_count, in.type, result, out_count, out.type,
                                       a.comm);
    case Collective::allgatherv:
      return VENTURI_NATIVE(Allgatherv)(in.buffer, in_count, in.type, result,
                                        out.counts.as<Count>(), out.offsets.as<Offset>(), out.type,
                                        a.comm);
    case Collective::scatter:
      return VENTURI_NATIVE(Scatter)(in.buffer, in_count, in.type, result, out_count, out.type,
                                     a.root, a.comm);
    case Collective::gather:
      return VENTURI_NATIVE(Gather)(in.buffer, in_count, in.type, result, out_count, out.type,
                                    a.root, a.comm);
    case Collective::reduce_scatter:
      return VENTURI_NATIVE(Reduce_scatter)(in.buffer, result, in.counts.as<Count>(), out.type,
                                            a.op, a.comm);
    case Collective::reduce_scatter_block:
      return VENTURI_NATIVE(Reduce_scatter_block)(in.buffer, result, out_count, out.type, a.op,
                                                  a.comm);
    case Collective::alltoall:
      return VENTURI_NATIVE(Alltoall)(in.buffer, in_count, in.type, result, out_count, out.type,
                                      a.comm);
    case Collective::alltoallv:
      break;
  }
  return VENTURI_NATIVE(Alltoallv)(in.buffer, in.counts.as<Count>(), in.offsets.as<Offset>(),
                                   in.type, result, out.counts.as<Count>(),
                                   out.offsets.as<Offset>(), out.type, a.comm);
}

inline int call_native(const Arguments& arguments) {
#if MPI_VERSION >= 4
  if (arguments.large) return call_native_as<MPI_Count>(arguments);
#endif
  return call_native_as<int>(arguments);
}

}  // namespace venturi
