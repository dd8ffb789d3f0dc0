#include "tools/bench/mpi/contender.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <stdexcept>
#include <thread>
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

struct Kept {
  [[nodiscard]] void* function() const { return reinterpret_cast<void*>(~inverted_address); }

  std::string_view name;
  /// The library redirects every plain copy of the address that it finds.
  std::uintptr_t inverted_address =
      ~reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, name.data()));
};

/// Looked up before MPI_Init, in which the library may take these names over too.
const std::array native_point_to_point{Kept{"PMPI_Send"},  Kept{"PMPI_Recv"}, Kept{"PMPI_Isend"},
                                       Kept{"PMPI_Irecv"}, Kept{"PMPI_Wait"}, Kept{"PMPI_Waitall"}};

/// Finds a contender's function by the end of its name; null if it has none.
using Find = std::function<void*(std::string_view)>;

template <class Function>
Function* own_or(const Find& find, std::string_view name, Function* otherwise) {
  void* own = find(name);
  return own == nullptr ? otherwise : reinterpret_cast<Function*>(own);
}

/// The loop is in here so that nothing but the call itself is timed with each call.
template <class Function, class... Values>
Contender::Calls repeat(const Find& find, const Arguments& a, Function call, Values... values) {
  MPI_Comm comm = a.communicator;
  if (!a.measured.new_communicator) {
    return [=](int times) {
      int status = MPI_SUCCESS;
      for (int i = 0; i < times; ++i) status = call(values..., comm);
      return status;
    };
  }
  auto* duplicate = own_or(find, "Comm_dup", PMPI_Comm_dup);
  auto* release = own_or(find, "Comm_free", PMPI_Comm_free);
  return [=](int times) {
    int status = MPI_SUCCESS;
    for (int i = 0; i < times; ++i) {
      MPI_Comm copy = MPI_COMM_NULL;
      duplicate(comm, &copy);
      status = call(values..., copy);
      release(&copy);
    }
    return status;
  };
}

void sleep(Pause& pause) {
  const auto start = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(pause.length);
  pause.slept += std::chrono::steady_clock::now() - start;
}

/// A nonblocking call and the wait for it, with the signature of the blocking call.
template <class Function>
auto awaited(Function* start, const Find& find, Pause& pause) {
  return [start, &pause, wait = own_or(find, "Wait", PMPI_Wait)](auto... values) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (const int status = start(values..., &request); status != MPI_SUCCESS) return status;
    if (pause.length.count() > 0) sleep(pause);
    return wait(&request, MPI_STATUS_IGNORE);
  };
}

template <Collective collective, class Blocking, class Nonblocking>
Contender::Calls bind_signature(void* function, const Find& find, const Arguments& a) {
  constexpr std::size_t last = traits(collective).signature.size() - 1;
  static_assert(traits(collective).signature[last].kind == Parameter::Kind::comm);
  const auto bind = [&]<std::size_t... position>(auto call, std::index_sequence<position...>) {
    return repeat(find, a, call, argument<traits(collective).signature[position]>(a)...);
  };
  constexpr auto positions = std::make_index_sequence<last>();
  if (a.form == Form::blocking) return bind(reinterpret_cast<Blocking*>(function), positions);
  return bind(awaited(reinterpret_cast<Nonblocking*>(function), find, a.pause), positions);
}

struct Binding {
  std::string_view blocking;
  std::string_view nonblocking;
  Contender::Calls (*bind)(void* function, const Find&, const Arguments&);
};

#define VENTURI_BINDING(lower, Name, ...) \
  Binding{#Name, "I" #lower,              \
          bind_signature<Collective::lower, decltype(MPI_##Name), decltype(MPI_I##lower)>},
constexpr std::array bindings{VENTURI_COLLECTIVES(VENTURI_BINDING)};
#undef VENTURI_BINDING

Contender::Calls bind_exchange(const Find& find, const Arguments& a) {
  const bool ping_pong = a.measured.ping_pong;
  if (find(ping_pong ? "Send" : "Isend") == nullptr) return {};
  const int partner = a.layout.arrivals.empty() ? MPI_PROC_NULL : a.layout.arrivals.front().sender;
  const int count = int(a.layout.input);
  MPI_Datatype type = mpi_type(a.measured.type);
  const void* input = a.input;
  void* output = a.output;
  if (ping_pong) {
    return repeat(find, a,
                  [=, first = a.rank < partner, send = own_or(find, "Send", PMPI_Send),
                   receive = own_or(find, "Recv", PMPI_Recv)](MPI_Comm comm) {
                    if (!first) receive(output, count, type, partner, 0, comm, MPI_STATUS_IGNORE);
                    const int status = send(input, count, type, partner, 0, comm);
                    if (!first || status != MPI_SUCCESS) return status;
                    return receive(output, count, type, partner, 0, comm, MPI_STATUS_IGNORE);
                  });
  }
  return repeat(
      find, a,
      [=, send = own_or(find, "Isend", PMPI_Isend), receive = own_or(find, "Irecv", PMPI_Irecv),
       wait = own_or(find, "Waitall", PMPI_Waitall)](MPI_Comm comm) {
        std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        receive(output, count, type, partner, 0, comm, &requests.front());
        send(input, count, type, partner, 0, comm, &requests.back());
        return wait(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
      });
}

}  // namespace

Contender Contender::peer(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  Contender loaded(library, "peer_");
  const auto has = [&](std::string_view function) { return loaded.find(function) != nullptr; };
  for (const Binding& binding : bindings) {
    if (has(binding.blocking) || has(binding.nonblocking)) return loaded;
  }
  if (has("Send") || has("Isend")) return loaded;
  throw std::runtime_error(path + " exports no function such as peer_Bcast");
}

void* Contender::find(std::string_view function) const {
  const std::string name = prefix_ + std::string(function);
  const auto kept = std::ranges::find(native_point_to_point, name, &Kept::name);
  return kept != native_point_to_point.end() ? kept->function() : dlsym(library_, name.c_str());
}

Contender::Calls Contender::bind(const Arguments& arguments) const {
  const Find own = [this](std::string_view function) { return find(function); };
  if (arguments.form == Form::send) return bind_exchange(own, arguments);
  const Binding& binding = bindings.at(std::size_t(arguments.measured.collective));
  void* function = find(arguments.form == Form::blocking ? binding.blocking : binding.nonblocking);
  return function == nullptr ? Calls() : binding.bind(function, own, arguments);
}

}  // namespace venturi::bench
