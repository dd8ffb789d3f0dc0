#include "tools/bench/mpi/contender.h"

#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace venturi::bench {
namespace {

MPI_Op mpi_op(Op op) {
  const std::array<MPI_Op, 10> ops{MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                                   MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  return ops.at(std::size_t(op));
}

int root_argument(const Case& c, int rank) {
  if (!c.groups || rank >= c.groups->first) return c.root;
  return rank == c.root ? MPI_ROOT : MPI_PROC_NULL;
}

void* buffer_argument(Parameter parameter, const Arguments& a) {
  if (parameter.send && parameter.receive) return a.rank == a.measured.root ? a.input : a.output;
  // A root that only sends passes MPI_IN_PLACE for its receive buffer.
  const bool root_sends = traits(a.measured.collective).root == Root::sends;
  if (a.layout.in_place && parameter.receive == root_sends) return MPI_IN_PLACE;
  return parameter.send ? a.input : a.output;
}

template <Parameter parameter>
auto argument(const Arguments& a) {
  using enum Parameter::Kind;
  constexpr Parameter::Kind kind = parameter.kind;
  const Collective collective = a.measured.collective;
  const Strips& strips = parameter.send ? a.sent : a.received;
  if constexpr (kind == buffer) {
    return buffer_argument(parameter, a);
  } else if constexpr (kind == count) {
    const bool own_block = !parameter.receive && traits(collective).sends == BlockCount::one;
    return own_block ? int(a.layout.input) : a.layout.count;
  } else if constexpr (kind == counts) {
    return has_type_for_each_block(collective) ? strips.counts() : a.layout.counts.data();
  } else if constexpr (kind == offsets) {
    return has_type_for_each_block(collective) ? strips.offsets() : a.layout.displacements.data();
  } else if constexpr (kind == addresses) {
    return strips.addresses();
  } else if constexpr (kind == type) {
    return mpi_type(a.measured.type);
  } else if constexpr (kind == types) {
    return strips.types();
  } else if constexpr (kind == op) {
    return mpi_op(a.measured.op);
  } else {
    static_assert(kind == root);
    return root_argument(a.measured, a.rank);
  }
}

/// One contender's functions for a case.
struct Functions {
  void* collective;
  decltype(MPI_Comm_dup)* duplicate;
  decltype(MPI_Comm_free)* free;
};

/// The loop is in here so that nothing but the call itself is timed with each call.
template <class Function, class... Values>
Contender::Calls repeat(const Functions& functions, const Arguments& a, Values... values) {
  auto* call = reinterpret_cast<Function*>(functions.collective);
  MPI_Comm comm = a.communicator;
  if (!a.measured.new_communicator) {
    return [=](int times) {
      int status = MPI_SUCCESS;
      for (int i = 0; i < times; ++i) status = call(values..., comm);
      return status;
    };
  }
  return [=](int times) {
    int status = MPI_SUCCESS;
    for (int i = 0; i < times; ++i) {
      MPI_Comm duplicate = MPI_COMM_NULL;
      functions.duplicate(comm, &duplicate);
      status = call(values..., duplicate);
      functions.free(&duplicate);
    }
    return status;
  };
}

template <Collective collective, class Function>
Contender::Calls bind_signature(const Functions& functions, const Arguments& a) {
  constexpr std::size_t last = traits(collective).signature.size() - 1;
  static_assert(traits(collective).signature[last].kind == Parameter::Kind::comm);
  return [&]<std::size_t... position>(std::index_sequence<position...>) {
    return repeat<Function>(functions, a, argument<traits(collective).signature[position]>(a)...);
  }
  (std::make_index_sequence<last>());
}

struct Binding {
  std::string_view function;
  Contender::Calls (*bind)(const Functions&, const Arguments&);
};

#define VENTURI_BINDING(lower, Name, ...) \
  Binding{#Name, bind_signature<Collective::lower, decltype(MPI_##Name)>},
constexpr std::array bindings{VENTURI_COLLECTIVES(VENTURI_BINDING)};
#undef VENTURI_BINDING

}  // namespace

Contender Contender::peer(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  Contender loaded(library, "peer_");
  for (const Binding& binding : bindings) {
    if (loaded.find(binding.function) != nullptr) return loaded;
  }
  throw std::runtime_error(path + " exports no function such as peer_Bcast");
}

void* Contender::find(std::string_view function) const {
  return dlsym(library_, (prefix_ + std::string(function)).c_str());
}

Contender::Calls Contender::bind(const Arguments& arguments) const {
  const Binding& binding = bindings.at(std::size_t(arguments.measured.collective));
  void* collective = find(binding.function);
  if (collective == nullptr) return {};
  const auto own_or = [&]<class Function>(std::string_view name, Function* otherwise) {
    void* own = find(name);
    return own == nullptr ? otherwise : reinterpret_cast<Function*>(own);
  };
  return binding.bind(
      {collective, own_or("Comm_dup", PMPI_Comm_dup), own_or("Comm_free", PMPI_Comm_free)},
      arguments);
}

}  // namespace venturi::bench
