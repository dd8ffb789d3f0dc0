#include "shim/bindings/nonblocking.h"

#include "shim/bindings/address.h"
#include "shim/bindings/attribute_callbacks.h"
#include "shim/bindings/c.h"
#include "shim/bindings/requests.h"
#include "shim/bindings/thread_hazards.h"
#include "shim/collectives/nonblocking/start.h"
#include "shim/progress/service.h"

#ifdef OPEN_MPI
#include "shim/bindings/fortran_arguments.h"
#endif

namespace venturi {
namespace {

int initiate_guarded(const Arguments& arguments, const Initiation& initiation) {
  return guarded(arguments.comm, [&] { return nonblocking::start(arguments, initiation); });
}

/// Scan and Exscan, with either width of count. A persistent form also has its `info`.
template <class... Info>
struct Scan {
  using Function = int (*)(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm, Info...,
                           MPI_Request*);

  static int around(Function next, const void* sent, void* received, MPI_Count count,
                    MPI_Datatype type, MPI_Op op, MPI_Comm comm, Info... info,
                    MPI_Request* request) {
    const auto native = [&] {
      return next(sent, received, count, type, op, comm, info..., request);
    };
    return guarded(comm, [&] {
      return nonblocking::start_scan(
          op, {.persistent = sizeof...(Info) != 0, .request = request, .native = std::ref(native)});
    });
  }
};

/// `blocking` gives the MPI's blocking function, whose parameters these begin with.
template <Collective collective, auto blocking, class Function = decltype(blocking())>
struct CForms;

template <Collective collective, auto blocking, class... Values>
struct CForms<collective, blocking, int (*)(Values...)> {
  using Blocking = CBinding<collective, blocking>;

  static int start(Values... values, MPI_Request* request) {
    return initiate_guarded(Blocking::arguments_of(values...), {.request = request});
  }

  static int init(Values... values, MPI_Info info, MPI_Request* request) {
    return initiate_guarded(Blocking::arguments_of(values...), {true, info, request});
  }

  static void* find(bool persistent) { return persistent ? address(init) : address(start); }
};

#ifdef OPEN_MPI
template <Collective collective, class Function = decltype(Native<collective>::plain())>
struct FortranForms;

template <Collective collective, class... C>
struct FortranForms<collective, int (*)(C...)> {
  static void start(Reference<C>... arguments, int* request, int* optional_error) noexcept {
    initiate(arguments..., request, optional_error, {});
  }

  static void init(Reference<C>... arguments, int* info, int* request,
                   int* optional_error) noexcept {
    initiate(arguments..., request, optional_error, {true, PMPI_Info_f2c(*info)}, info);
  }

  static void* find(bool persistent) { return persistent ? address(init) : address(start); }

 private:
  static constexpr Signature signature = traits(collective).signature;

  template <class... Info>
  static void initiate(Reference<C>... arguments, int* request, int* optional_error,
                       Initiation initiation, Info... info) {
    MPI_Request c_request = MPI_REQUEST_NULL;
    initiation.request = &c_request;
    // A native call may keep its arrays of C handles, so Open MPI is to make those itself.
    if constexpr (signature.has(Parameter::Kind::types)) {
      using Subroutine = void (*)(Reference<C>..., Info..., int*, int*);
      static const auto own = reinterpret_cast<Subroutine>(find_own(initiation.persistent));
      initiation.native = [&] {
        int error = MPI_SUCCESS;
        own(arguments..., info..., request, &error);
        if (error == MPI_SUCCESS) c_request = PMPI_Request_f2c(*request);
        return error;
      };
      if (own == nullptr) initiation.native = nullptr;
    }
    const int result = guarded(MPI_COMM_WORLD, [&] {
      return call({arguments...}, initiation, std::index_sequence_for<C...>());
    });
    if (result == MPI_SUCCESS) *request = PMPI_Request_c2f(c_request);
    if (optional_error != nullptr) *optional_error = result;
  }

  static void* find_own(bool persistent) {
    const auto find_symbol = [](const char* prefix, const char* suffix) {
      const std::string symbol = prefix + std::string(name(collective)) + suffix;
      void* const found = find_definition(symbol.c_str(), [](const void*) { return true; });
      dlerror();
      return found;
    };
    void* const found = persistent ? find_symbol("pmpi_", "_init_") : find_symbol("pmpi_i", "_");
    return found == nullptr && persistent ? find_symbol("pmpix_", "_init_") : found;
  }

  template <std::size_t... i>
  static int call(std::array<void*, sizeof...(C)> arguments, const Initiation& initiation,
                  std::index_sequence<i...>) {
    std::optional<TypeArrays> arrays = type_arrays<collective>(arguments);
    return initiate_guarded(CBinding<collective, Native<collective>::plain>::arguments_of(
                                c_argument<signature[i], C>(arguments[i], arrays)...),
                            initiation);
  }
};
#endif

template <Collective collective>
void* find_form(std::string_view symbol, std::string_view c_name) {
  const std::string lower(name(collective));
  for (const bool persistent : {false, true}) {
    const std::string in_c = persistent ? "MPI_" + std::string(c_name) + "_init" : "MPI_I" + lower;
    const bool large = symbol == in_c + "_c";
    if (!has_native_start(collective, large, persistent)) continue;
    if (symbol == in_c) return CForms<collective, Native<collective>::plain>::find(persistent);
#if MPI_VERSION >= 4
    if (large) return CForms<collective, Native<collective>::large>::find(persistent);
#endif
#ifdef OPEN_MPI
    if (symbol == (persistent ? "mpi_" + lower + "_init" : "mpi_i" + lower) && integer_is_int()) {
      return FortranForms<collective>::find(persistent);
    }
#endif
  }
  return nullptr;
}

bool may_raise_thread_level() noexcept {
  const std::string hazard = find_thread_hazard();
  nonblocking::note_obstacle_to_threads(hazard);
  return hazard.empty();
}

}  // namespace

void* find_nonblocking_entry(std::string_view name) {
  if (!nonblocking::is_wanted()) return nullptr;
  if (name == "may_raise_thread_level") {
    return nonblocking::wants_threads() ? address(may_raise_thread_level) : nullptr;
  }
  if (name == "around_iscan") return address(Scan<>::around);
  if (name == "around_scan_init") return address(Scan<MPI_Info>::around);
  if (void* wrapper = find_request_wrapper(name)) return wrapper;
  if (void* wrapper = find_attribute_wrapper(name)) return wrapper;
#define VENTURI_FIND(lower, Name, ...) \
  if (void* form = find_form<Collective::lower>(name, #Name)) return form;
  VENTURI_COLLECTIVES(VENTURI_FIND)
#undef VENTURI_FIND
  return nullptr;
}

}  // namespace venturi
