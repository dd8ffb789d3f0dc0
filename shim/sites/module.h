// A loaded executable or shared library, as `called_from` knows it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/place.h"
#include "shim/sites/function_table.h"

namespace venturi {

/// Valid while it is loaded. Its texts are printable.
class Module {
 public:
  explicit Module(const DynamicSection& object);

  [[nodiscard]] bool contains(const void* address) const { return object_.contains(address); }
  /// Venturi itself, or the MPI's Fortran bindings. Their frames are no callers.
  [[nodiscard]] bool is_part_of_mpi() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string path() const;
  /// For a module that was linked without one, a hash of its code.
  [[nodiscard]] const std::string& build_id();

  /// Without a symbol. Its texts live as long as this does.
  [[nodiscard]] Caller caller_at(std::uintptr_t return_address);
  /// The names of the function that made the call.
  [[nodiscard]] std::vector<std::string> symbols_of(const Caller& caller);

 private:
  /// Unlike `path`, not made printable.
  [[nodiscard]] std::string file() const;

  DynamicSection object_;
  std::string name_;
  /// These two are costly, and are made when first needed.
  std::optional<std::string> build_id_;
  std::optional<FunctionTable> functions_;
};

}  // namespace venturi
