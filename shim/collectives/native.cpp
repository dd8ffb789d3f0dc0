#include "shim/collectives/native.h"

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

}  // namespace

int call_native(const Arguments& arguments) {
#define VENTURI_CALLER(lower, ...) call_either_form<Collective::lower>,
  static constexpr std::array callers{VENTURI_COLLECTIVES(VENTURI_CALLER)};
#undef VENTURI_CALLER
  return callers[std::size_t(arguments.collective)](arguments);
}

}  // namespace venturi
