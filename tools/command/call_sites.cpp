#include "tools/command/call_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "config/program.h"

namespace venturi {
namespace {

/// A longer name, as a template may have, is no help to a reader.
constexpr std::size_t longest_symbol = 300;

/// mpi4py's is MPI.cpython-311-x86_64-linux-gnu.so, for one.
bool binds_scripts(std::string_view module) { return module.starts_with("MPI."); }

bool is_outside_program(std::string_view module) {
  return is_interpreter(module) || module.starts_with("libpython") || module.starts_with("libc.so");
}

/// Every call has it among its callers.
bool is_main(std::string_view function) { return function == "main" || function == "MAIN__"; }

bool can_name(std::string_view function) {
  // In a place, a star would stand for any text.
  return !function.empty() && !is_main(function) && function.size() <= longest_symbol &&
         function.find('*') == std::string_view::npos;
}

}  // namespace

Element guessed_reals(const SiteReport& site) {
  if (site.bytes_look_like == "doubles") return Element::f64;
  return site.bytes_look_like == "floats" ? Element::f32 : Element::bytes;
}

std::string short_name(const Place& place) {
  if (place.offset) return fmt::format("{}+{:#x}", place.module, *place.offset);
  std::string name;
  int templates = 0;
  for (const char c : place.symbol) {
    if (c == '<' && !name.ends_with("operator") && !name.ends_with('<')) ++templates;
    if (templates == 0) name += c;
    if (c == '>' && templates > 0) --templates;
  }
  if (name.empty()) return place.module;
  const std::size_t last = name.rfind("::");
  const bool is_nested = last != std::string::npos && last > 0;
  const std::size_t outer = is_nested ? name.rfind("::", last - 1) : std::string::npos;
  return outer == std::string::npos ? name : name.substr(outer + 2);
}

CallSites::CallSites(const Report& report) {
  std::map<std::string, std::size_t> indices;
  const auto index_of = [&](const Place& place) {
    const auto [entry, is_new] = indices.emplace(to_text(place), places_.size());
    if (is_new) places_.push_back(place);
    return entry->second;
  };
  for (const SiteReport& site : report.sites) {
    Stack& stack = stacks_.emplace_back();
    for (std::size_t depth = 0; depth < std::min(site.stack.size(), deepest_caller); ++depth) {
      const FrameReport& frame = site.stack[depth];
      const ModuleReport& module = report.modules.at(frame.module);
      if (is_outside_program(module.name)) break;
      if (binds_scripts(module.name)) {
        const std::size_t whole = index_of({module.name});
        stack.push_back({whole, whole, depth});
        break;
      }
      const std::string function(function_name(frame.symbol));
      const std::size_t address = index_of({module.name, {}, module.build_id, frame.offset});
      stack.push_back(
          {can_name(function) ? index_of({module.name, function}) : address, address, depth});
      if (is_main(function)) break;
    }
  }
  drop_byte_layers(report);
  while (drop_generic_functions(report)) {
  }
}

/// A library that takes plain bytes from several functions of other modules cannot know what it
/// sends.
void CallSites::drop_byte_layers(const Report& report) {
  const auto module_of = [&](const Frame& frame) { return places_[frame.address].module; };
  std::map<std::size_t, std::set<std::size_t>> callers;
  for (std::size_t i = 0; i < stacks_.size(); ++i) {
    const Stack& stack = stacks_[i];
    if (stack.size() < 2 || report.sites[i].data != "bytes") continue;
    if (module_of(stack[0]) != module_of(stack[1])) {
      callers[stack[0].function].insert(stack[1].function);
    }
  }
  std::set<std::string> layers;
  for (const auto& [function, its_callers] : callers) {
    if (its_callers.size() > 1) layers.insert(places_[function].module);
  }
  for (Stack& stack : stacks_) {
    while (stack.size() > 1 && layers.contains(module_of(stack[0]))) stack.erase(stack.begin());
  }
}

/// A function that sends data of several types from one address only passes on its callers' data.
/// Returns whether there was one.
bool CallSites::drop_generic_functions(const Report& report) {
  std::map<std::size_t, std::string> data_by_address;
  std::set<std::size_t> generic;
  for (std::size_t i = 0; i < stacks_.size(); ++i) {
    const SiteReport& site = report.sites[i];
    if (stacks_[i].size() < 2 || site.data.empty()) continue;
    const std::string data = site.data + site.bytes_look_like;
    const Frame& frame = stacks_[i].front();
    if (data_by_address.emplace(frame.address, data).first->second != data) {
      generic.insert(frame.function);
    }
  }
  for (Stack& stack : stacks_) {
    if (stack.size() > 1 && generic.contains(stack[0].function)) stack.erase(stack.begin());
  }
  return !generic.empty();
}

std::optional<CallSites::Routine> CallSites::routine_of(std::size_t site) const {
  const Stack& stack = stacks_.at(site);
  if (stack.empty()) return std::nullopt;
  return Routine{places_[stack.front().function], stack.front().depth};
}

std::vector<SiteGroup> CallSites::by_frame(const SiteGroup& sites, std::size_t position,
                                           std::size_t Frame::*key) const {
  std::map<std::size_t, SiteGroup> by_key;
  for (const std::size_t site : sites) {
    const Stack& stack = stacks_.at(site);
    by_key[position < stack.size() ? stack[position].*key : SIZE_MAX].push_back(site);
  }
  std::vector<SiteGroup> groups;
  groups.reserve(by_key.size());
  for (auto& [place, group] : by_key) groups.push_back(std::move(group));
  return groups;
}

std::vector<SiteGroup> CallSites::by_routine(const SiteGroup& sites) const {
  return by_frame(sites, 0, &Frame::function);
}

std::vector<SiteGroup> CallSites::by_caller(const SiteGroup& routine) const {
  return by_frame(routine, 1, &Frame::function);
}

std::vector<SiteGroup> CallSites::divide(const SiteGroup& sites, const SiteGroup& all) const {
  const auto has_places = [&](const SiteGroup& part) { return places(part, all).has_value(); };
  // Addresses from the outside: two calls in one routine tend to send the same data two ways.
  for (const auto key : {&Frame::function, &Frame::address}) {
    for (std::size_t i = 0; i < deepest_caller; ++i) {
      std::vector<SiteGroup> parts =
          by_frame(sites, key == &Frame::function ? i : deepest_caller - 1 - i, key);
      if (parts.size() > 1 && std::ranges::all_of(parts, has_places)) return parts;
    }
  }
  return {};
}

std::optional<std::size_t> CallSites::own_place(const Stack& stack,
                                                const std::vector<bool>& is_shared) const {
  // A stripped library has a name only for the exported function that leads to the call.
  for (const Frame& frame : stack) {
    if (places_[frame.address].module != places_[stack.front().address].module) break;
    if (frame.function == frame.address) continue;
    if (!is_shared[frame.function]) return frame.function;
    break;
  }
  for (const auto key : {&Frame::function, &Frame::address}) {
    const auto frame =
        std::ranges::find_if(stack, [&](const Frame& f) { return !is_shared[f.*key]; });
    if (frame != stack.end()) return (*frame).*key;
  }
  return std::nullopt;
}

std::optional<std::vector<Place>> CallSites::places(const SiteGroup& chosen,
                                                    const SiteGroup& all) const {
  std::vector<bool> is_chosen(stacks_.size());
  for (const std::size_t site : chosen) is_chosen.at(site) = true;
  std::vector<bool> is_shared(places_.size());
  for (const std::size_t site : all) {
    if (is_chosen.at(site)) continue;
    for (const Frame& frame : stacks_[site]) {
      is_shared[frame.function] = is_shared[frame.address] = true;
    }
  }
  std::vector<bool> is_taken(places_.size());
  std::vector<Place> found;
  for (const std::size_t site : chosen) {
    const Stack& stack = stacks_[site];
    const std::optional<std::size_t> own = own_place(stack, is_shared);
    if (!own) return std::nullopt;
    const auto matches = [&](const Frame& f) {
      return is_taken[f.function] || is_taken[f.address];
    };
    if (std::ranges::any_of(stack, matches)) continue;
    is_taken[*own] = true;
    found.push_back(places_[*own]);
  }
  return found;
}

}  // namespace venturi
