#include "shim/loader/narrowing.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "shim/loader/family.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

using Kind = Parameter::Kind;

/// Without the ABI's constants, nothing tells which arguments may be read.
const Family& require_family(Collective collective) {
  if (const Family* family = family_of_loaded_mpi()) return *family;
  std::fprintf(stderr,
               "venturi: the _c form of %s was called, which this MPI lacks, and its ABI is "
               "unknown; take libventuri.so out of LD_PRELOAD\n",
               name(collective).data());
  _exit(127);
}

/// The arguments that describe the send buffer, or the receive buffer.
struct Side {
  bool is_significant = true;
  int array_length = 0;
};

struct Sides {
  Side send;
  Side receive;
};

/// Both stay zero without a topology, which the plain form then reports.
void count_neighbours(const Family& family, Word comm, int rank, int& sources, int& destinations) {
  int topology = 0;
  call_mpi<"PMPI_Topo_test">(comm, &topology);
  if (topology == family.cartesian) {
    int dimensions = 0;
    call_mpi<"PMPI_Cartdim_get">(comm, &dimensions);
    sources = destinations = 2 * dimensions;
  } else if (topology == family.graph) {
    call_mpi<"PMPI_Graph_neighbors_count">(comm, rank, &sources);
    destinations = sources;
  } else if (topology == family.distributed_graph) {
    int weighted = 0;
    call_mpi<"PMPI_Dist_graph_neighbors_count">(comm, &sources, &destinations, &weighted);
  }
}

Sides find_sides(const Family& family, Collective collective, std::span<const Word> arguments,
                 bool inter) {
  const CollectiveTraits& row = traits(collective);
  const Word comm = arguments.back();
  Sides sides;
  auto& [send, receive] = sides;
  int rank = 0;
  call_mpi<"PMPI_Comm_rank">(comm, &rank);
  if (is_neighbourhood(collective)) {
    count_neighbours(family, comm, rank, receive.array_length, send.array_length);
  } else {
    if (inter && !is_reduction(collective)) {
      call_mpi<"PMPI_Comm_remote_size">(comm, &send.array_length);
    } else {
      call_mpi<"PMPI_Comm_size">(comm, &send.array_length);
    }
    receive.array_length = send.array_length;
  }
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Parameter parameter = row.signature[position];
    if (parameter.kind == Kind::buffer && arguments[position] == family.in_place) {
      (parameter.send ? send : receive).is_significant = false;
    } else if (parameter.kind == Kind::root) {
      const auto root = static_cast<int>(arguments[position]);
      const bool root_sends = row.root == Root::sends;
      (root_sends ? send : receive).is_significant &= root == (inter ? family.root : rank);
      (root_sends ? receive : send).is_significant &= !inter || root >= 0;
    }
  }
  return sides;
}

/// False on overflow. With `counts`, these are offsets, and that of an empty block means nothing.
bool narrow_array(std::span<const Word> wide, int* narrow, const int* counts) {
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const bool fits = std::in_range<int>(wide[i]);
    if (!fits && (counts == nullptr || counts[i] != 0)) return false;
    narrow[i] = fits ? static_cast<int>(wide[i]) : 0;
  }
  return true;
}

bool is_array(Parameter parameter) {
  return parameter.kind == Kind::counts || parameter.kind == Kind::offsets;
}

bool needs_narrowing(Parameter parameter, Word argument) {
  return is_array(parameter) || (parameter.kind == Kind::count && !std::in_range<int>(argument));
}

int raise_error(Word comm, int code) {
  call_mpi<"PMPI_Comm_call_errhandler">(comm, code);
  return code;
}

}  // namespace

int refuse(Collective collective, Word comm) {
  return raise_error(comm, require_family(collective).error_unsupported);
}

int narrow(Collective collective, std::span<Word> arguments, NarrowArrays& arrays) {
  const Signature& signature = traits(collective).signature;
  std::size_t position = 0;
  while (!needs_narrowing(signature[position], arguments[position])) {
    if (++position == arguments.size()) return 0;
  }

  const Family& family = require_family(collective);
  const Word comm = arguments.back();
  int inter = 0;
  if (const int error = call_mpi<"PMPI_Comm_test_inter">(comm, &inter)) return error;
  const auto [send, receive] = find_sides(family, collective, arguments, inter != 0);

  for (; position < arguments.size(); ++position) {
    const Parameter parameter = signature[position];
    Word& argument = arguments[position];
    if (!needs_narrowing(parameter, argument)) continue;
    const bool is_significant =
        (parameter.send && send.is_significant) || (parameter.receive && receive.is_significant);
    const auto length = static_cast<std::size_t>((parameter.send ? send : receive).array_length);
    if (!is_array(parameter)) {
      if (is_significant) return raise_error(comm, family.error_count);
      argument = 0;
    } else if (is_significant && length != 0 && argument != 0) {
      auto& copy = arrays[position];
      copy.reset(static_cast<int*>(std::malloc(length * sizeof(int))));
      if (copy == nullptr) return raise_error(comm, family.error_no_memory);
      const int* counts = parameter.kind == Kind::offsets ? arrays[position - 1].get() : nullptr;
      if (!narrow_array({reinterpret_cast<const Word*>(argument), length}, copy.get(), counts)) {
        return raise_error(comm, family.error_count);
      }
      argument = reinterpret_cast<Word>(copy.get());
    }
  }
  return 0;
}

}  // namespace venturi::loader
