// The C entry points, one for each row of the table of collectives and each form.
#pragma once

#include <type_traits>
#include <utility>

#include "shim/bindings/guard.h"
#include "shim/collectives/blocking/dispatch.h"
#include "shim/collectives/native.h"
#include "shim/requests/pending_messages.h"
#include "shim/runtime/runtime.h"

namespace venturi {

template <Collective collective, auto native, class Function = decltype(native())>
struct CBinding;

/// `native` gives the MPI's own function, whose parameters this one has too.
template <Collective collective, auto native, class... Values>
struct CBinding<collective, native, int (*)(Values...)> {
  static_assert(sizeof...(Values) == traits(collective).signature.size());

  [[gnu::hot]] static int call(Values... values) {
    return Runtime::forwards_all() ? native()(values...) : intercept(values...);
  }

  [[gnu::always_inline]] static Arguments arguments_of(Values... values) {
    constexpr bool large =
        !std::is_same_v<decltype(native()), decltype(Native<collective>::plain())>;
    Arguments arguments{collective, large};
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      (store<traits(collective).signature[i]>(arguments, values), ...);
    }
    (std::index_sequence_for<Values...>());
    return arguments;
  }

 private:
  template <Parameter parameter, class Value>
  static void store(Arguments& arguments, Value value) {
    const auto store_in = [&](Side& side) {
      auto& held = member<parameter.kind>(arguments, side);
      held = std::remove_reference_t<decltype(held)>(value);
    };
    if constexpr (parameter.send) store_in(arguments.send);
    if constexpr (parameter.receive || !parameter.send) store_in(arguments.receive);
  }

  // Apart, so that a forwarded call needs no stack frame.
  [[gnu::hot, gnu::noinline]] static int intercept(Values... values) {
    const Arguments arguments = arguments_of(values...);
    const int error = guarded(arguments.comm, [&] {
      const std::optional<int> result = dispatch(arguments);
      return result ? *result : native()(values...);
    });
    // The program may take the end of this call for that of a receive which it does not wait for.
    PendingMessages::poll();
    return error;
  }
};

}  // namespace venturi
