// Groups the call stacks of an observed run into routines, and names any choice of them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/decide.h"
#include "config/place.h"
#include "config/report/report.h"

namespace venturi {

/// Indices in `Report::sites`.
using SiteGroup = std::vector<std::size_t>;

/// The reals that a site's bytes clearly are; `Element::bytes` for any other site.
Element guessed_reals(const SiteReport& site);

/// Such as "GridComm::forward_comm" or "pw.x+0x1f3a".
std::string short_name(const Place& place);

/// A stack counts from the first function that is not a mere layer over MPI, and up to `main` or to
/// an interpreter, whose frames are the same for every line of a script.
class CallSites {
 public:
  explicit CallSites(const Report& report);

  /// That function, and the position of its frame in `SiteReport::stack`. For a script it is the
  /// module through which the script calls MPI.
  struct Routine {
    Place place;
    std::size_t depth = 0;

    [[nodiscard]] bool is_script() const { return place.symbol.empty() && !place.offset; }
  };
  /// None if the site's callers are unknown.
  [[nodiscard]] std::optional<Routine> routine_of(std::size_t site) const;

  [[nodiscard]] std::vector<SiteGroup> by_routine(const SiteGroup& sites) const;
  /// By the function that calls the routine.
  [[nodiscard]] std::vector<SiteGroup> by_caller(const SiteGroup& routine) const;
  /// Two or more parts that each have `places` among `all`, or else none.
  [[nodiscard]] std::vector<SiteGroup> divide(const SiteGroup& sites, const SiteGroup& all) const;

  /// Places that match each of `chosen`, and no other of `all`. None if there are no such. A name
  /// outlasts a rebuild and covers a routine's other calls too, so an address is the last resort.
  [[nodiscard]] std::optional<std::vector<Place>> places(const SiteGroup& chosen,
                                                         const SiteGroup& all) const;

 private:
  /// Indices in `places_`. They are equal where a name is missing, or would match too much.
  struct Frame {
    std::size_t function = 0;
    std::size_t address = 0;
    std::size_t depth = 0;
  };
  using Stack = std::vector<Frame>;

  void drop_byte_layers(const Report& report);
  bool drop_generic_functions(const Report& report);
  [[nodiscard]] std::vector<SiteGroup> by_frame(const SiteGroup& sites, std::size_t position,
                                                std::size_t Frame::*key) const;
  [[nodiscard]] std::optional<std::size_t> own_place(const Stack& stack,
                                                     const std::vector<bool>& is_shared) const;

  std::vector<Place> places_;
  std::vector<Stack> stacks_;
};

}  // namespace venturi
