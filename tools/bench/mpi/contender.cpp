#include "tools/bench/mpi/contender.h"

#include <dlfcn.h>

#include <array>
#include <cctype>
#include <filesystem>
#include <stdexcept>

namespace venturi::bench {
namespace {

MPI_Datatype mpi_type(Type type) {
  const std::array<MPI_Datatype, 4> types{MPI_FLOAT, MPI_DOUBLE, MPI_INT32_T, MPI_UINT8_T};
  return types.at(std::size_t(type));
}

MPI_Op mpi_op(Op op) {
  const std::array<MPI_Op, 10> ops{MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                                   MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  return ops.at(std::size_t(op));
}

int root_argument(const Case& c, int rank) {
  if (!c.groups || rank >= c.groups->first) return c.root;
  return rank == c.root ? MPI_ROOT : MPI_PROC_NULL;
}

/// The loop is in here so that nothing but the call itself is timed with each call.
template <class Function, class... Values>
Contender::Calls repeat(void* address, Values... values) {
  return [=](int times) {
    int status = MPI_SUCCESS;
    for (int i = 0; i < times; ++i) status = reinterpret_cast<Function*>(address)(values...);
    return status;
  };
}

}  // namespace

Contender Contender::peer(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  Contender loaded(library, "peer_");
  for (std::size_t c = 0; c < collective_names.size(); ++c) {
    if (loaded.find(Collective(c)) != nullptr) return loaded;
  }
  throw std::runtime_error(path + " exports no function such as peer_Bcast");
}

void* Contender::find(Collective collective) const {
  std::string function(name(collective));
  function[0] = char(std::toupper(function[0]));
  return dlsym(library_, (prefix_ + function).c_str());
}

Contender::Calls Contender::bind(const Arguments& a) const {
  const Case& c = a.measured;
  const Layout& layout = a.layout;
  void* function = find(c.collective);
  if (function == nullptr) return {};
  const void* send = layout.in_place ? MPI_IN_PLACE : a.input;
  const int own = int(layout.input);
  const int count = layout.count;
  const int* counts = layout.counts.data();
  const int* offsets = layout.displacements.data();
  const int root = root_argument(c, a.rank);
  MPI_Datatype type = mpi_type(c.type);
  MPI_Op op = mpi_op(c.op);
  MPI_Comm comm = a.communicator;
  switch (c.collective) {
    case Collective::bcast:
      return repeat<decltype(MPI_Bcast)>(function, a.rank == c.root ? a.input : a.output, count,
                                         type, root, comm);
    case Collective::reduce:
      return repeat<decltype(MPI_Reduce)>(function, send, a.output, count, type, op, root, comm);
    case Collective::allreduce:
    case Collective::reduce_scatter_block:
      return repeat<decltype(MPI_Allreduce)>(function, send, a.output, count, type, op, comm);
    case Collective::reduce_scatter:
      return repeat<decltype(MPI_Reduce_scatter)>(function, send, a.output, counts, type, op, comm);
    case Collective::allgather:
      return repeat<decltype(MPI_Allgather)>(function, send, own, type, a.output, count, type,
                                             comm);
    case Collective::allgatherv:
      return repeat<decltype(MPI_Allgatherv)>(function, send, own, type, a.output, counts, offsets,
                                              type, comm);
    case Collective::scatter:
      return repeat<decltype(MPI_Scatter)>(function, a.input, count, type,
                                           layout.in_place ? MPI_IN_PLACE : a.output, count, type,
                                           root, comm);
    case Collective::gather:
      return repeat<decltype(MPI_Gather)>(function, send, count, type, a.output, count, type, root,
                                          comm);
    case Collective::alltoall:
      return repeat<decltype(MPI_Alltoall)>(function, send, count, type, a.output, count, type,
                                            comm);
    case Collective::alltoallv:
      return repeat<decltype(MPI_Alltoallv)>(function, send, counts, offsets, type, a.output,
                                             counts, offsets, type, comm);
  }
  return {};
}

}  // namespace venturi::bench
