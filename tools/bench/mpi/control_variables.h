// MPI's own settings, which its tool interface (MPI_T) lets a running program read and change.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace venturi::bench {

/// Keeps the tool interface open. Everything below needs one, which must go before MPI_Finalize.
class ToolInterface {
 public:
  ToolInterface();
  ~ToolInterface();
  ToolInterface(const ToolInterface&) = delete;
  ToolInterface& operator=(const ToolInterface&) = delete;

 private:
  bool opened_ = false;
};

struct NamedValue {
  std::string name;
  int value = 0;
};

/// One integer that holds for the whole process.
class ControlVariable {
 public:
  /// Nothing if this MPI has no such variable, or does not let it be changed.
  static std::optional<ControlVariable> find(const std::string& name);

  [[nodiscard]] const std::string& description() const { return description_; }
  /// Empty unless MPI declares an enumeration.
  [[nodiscard]] const std::vector<NamedValue>& named_values() const { return named_values_; }
  [[nodiscard]] int read() const;
  /// Returns whether MPI took the value.
  [[nodiscard]] bool write(int value) const;

 private:
  int index_ = 0;
  std::string description_;
  std::vector<NamedValue> named_values_;
};

struct Assignment {
  ControlVariable variable;
  int value = 0;
};

/// Gives variables other values for as long as it lives.
class ScopedAssignments {
 public:
  explicit ScopedAssignments(std::span<const Assignment> assignments);
  ~ScopedAssignments();
  ScopedAssignments(const ScopedAssignments&) = delete;
  ScopedAssignments& operator=(const ScopedAssignments&) = delete;

  /// Whether MPI took every value.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  std::vector<std::pair<const ControlVariable*, int>> earlier_values_;
  bool complete_ = true;
};

}  // namespace venturi::bench
