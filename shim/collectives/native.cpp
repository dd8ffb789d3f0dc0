#include "shim/collectives/native.h"

#include <dlfcn.h>

#include <string>
#include <type_traits>
#include <utility>

namespace venturi {
namespace {

template <Parameter parameter, class Value>
Value argument(const Arguments& arguments) {
  const auto& held =
      member<parameter.kind>(arguments, parameter.receive ? arguments.receive : arguments.send);
  if constexpr (std::is_same_v<decltype(held), const Numbers&>) {
    return held.template as<std::remove_pointer_t<Value>>();
  } else if constexpr (std::is_same_v<Value, void*>) {
    return const_cast<void*>(held);
  } else {
    return static_cast<Value>(held);
  }
}

template <Collective collective, class... Values>
int call(int (*function)(Values...), const Arguments& arguments) {
  return [&]<std::size_t... i>(std::index_sequence<i...>) {
    return function(argument<traits(collective).signature[i], Values>(arguments)...);
  }
  (std::index_sequence_for<Values...>());
}

template <Collective collective>
int call_either_form(const Arguments& arguments) {
#if MPI_VERSION >= 4
  if (arguments.large) return call<collective>(Native<collective>::large(), arguments);
#endif
  return call<collective>(Native<collective>::plain(), arguments);
}

struct StartFunctions {
  StartFunctions(const std::string& lower, const std::string& name) {
    const auto find = [](const std::string& symbol) { return dlsym(RTLD_DEFAULT, symbol.c_str()); };
    nonblocking = {find("PMPI_I" + lower), find("PMPI_I" + lower + "_c")};
    persistent = {find("PMPI_" + name + "_init"), find("PMPI_" + name + "_init_c")};
    // Open MPI 4 has them as an extension.
    if (persistent[0] == nullptr) persistent[0] = find("PMPIX_" + name + "_init");
    dlerror();
  }

  /// The plain form and the `_c` form.
  std::array<void*, 2> nonblocking{};
  std::array<void*, 2> persistent{};
};

void* start_function(Collective collective, bool large, bool persistent) {
#define VENTURI_FIND(lower, Name, ...) StartFunctions(#lower, #Name),
  static const std::array all{VENTURI_COLLECTIVES(VENTURI_FIND)};
#undef VENTURI_FIND
  const StartFunctions& functions = all.at(std::size_t(collective));
  return (persistent ? functions.persistent : functions.nonblocking).at(large ? 1 : 0);
}

/// The blocking form only lends its parameters.
template <Collective collective, class... Values>
int start(int (* /*blocking*/)(Values...), const Arguments& arguments, const Initiation& how) {
  void* const function = start_function(collective, arguments.large, how.persistent);
  const auto call_with = [&]<std::size_t... i>(std::index_sequence<i...>, auto... more) {
    return reinterpret_cast<int (*)(Values..., decltype(more)...)>(function)(
        argument<traits(collective).signature[i], Values>(arguments)..., more...);
  };
  constexpr std::index_sequence_for<Values...> all;
  return how.persistent ? call_with(all, how.info, how.request) : call_with(all, how.request);
}

template <Collective collective>
int start_either_form(const Arguments& arguments, const Initiation& how) {
#if MPI_VERSION >= 4
  if (arguments.large) return start<collective>(Native<collective>::large(), arguments, how);
#endif
  return start<collective>(Native<collective>::plain(), arguments, how);
}

}  // namespace

bool has_native_start(Collective collective, bool large, bool persistent) {
  return start_function(collective, large, persistent) != nullptr;
}

int start_native(const Arguments& arguments, const Initiation& initiation) {
#define VENTURI_STARTER(lower, ...) start_either_form<Collective::lower>,
  static constexpr std::array starters{VENTURI_COLLECTIVES(VENTURI_STARTER)};
#undef VENTURI_STARTER
  return starters.at(std::size_t(arguments.collective))(arguments, initiation);
}

int call_native(const Arguments& arguments) {
#define VENTURI_CALLER(lower, ...) call_either_form<Collective::lower>,
  static constexpr std::array callers{VENTURI_COLLECTIVES(VENTURI_CALLER)};
#undef VENTURI_CALLER
  return callers[std::size_t(arguments.collective)](arguments);
}

}  // namespace venturi
