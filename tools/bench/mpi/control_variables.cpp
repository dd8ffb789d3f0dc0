#include "tools/bench/mpi/control_variables.h"

#include <mpi.h>

#include <array>

namespace venturi::bench {
namespace {

/// MPI cuts a longer text short.
constexpr int max_text_length = 8192;
using TextBuffer = std::array<char, max_text_length>;

class VariableHandle {
 public:
  explicit VariableHandle(int index) {
    int count = 0;
    MPI_T_cvar_handle_alloc(index, nullptr, &handle_, &count);
  }
  ~VariableHandle() { MPI_T_cvar_handle_free(&handle_); }
  VariableHandle(const VariableHandle&) = delete;
  VariableHandle& operator=(const VariableHandle&) = delete;

  [[nodiscard]] MPI_T_cvar_handle get() const { return handle_; }

 private:
  MPI_T_cvar_handle handle_ = MPI_T_CVAR_HANDLE_NULL;
};

std::vector<NamedValue> list_enumeration(MPI_T_enum enumeration) {
  if (enumeration == MPI_T_ENUM_NULL) return {};
  TextBuffer name{};
  int length = max_text_length;
  int count = 0;
  MPI_T_enum_get_info(enumeration, &count, name.data(), &length);
  std::vector<NamedValue> items;
  for (int item = 0; item < count; ++item) {
    int value = 0;
    length = max_text_length;
    if (MPI_T_enum_get_item(enumeration, item, &value, name.data(), &length) == MPI_SUCCESS) {
      items.push_back({name.data(), value});
    }
  }
  return items;
}

}  // namespace

ToolInterface::ToolInterface() {
  // Some MPIs take this for the level of the whole library, which must not change.
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  int provided = 0;
  opened_ = MPI_T_init_thread(level, &provided) == MPI_SUCCESS;
}

ToolInterface::~ToolInterface() {
  if (opened_) MPI_T_finalize();
}

std::optional<ControlVariable> ControlVariable::find(const std::string& name) {
  ControlVariable found;
  if (MPI_T_cvar_get_index(name.c_str(), &found.index_) != MPI_SUCCESS) return std::nullopt;
  TextBuffer description{};
  int description_length = max_text_length;
  int name_length = 0;
  int verbosity = 0;
  int binding = 0;
  int scope = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum enumeration = MPI_T_ENUM_NULL;
  const int status =
      MPI_T_cvar_get_info(found.index_, nullptr, &name_length, &verbosity, &type, &enumeration,
                          description.data(), &description_length, &binding, &scope);
  if (status != MPI_SUCCESS || type != MPI_INT || binding != MPI_T_BIND_NO_OBJECT ||
      !found.write(found.read())) {
    return std::nullopt;
  }
  found.description_ = description.data();
  found.named_values_ = list_enumeration(enumeration);
  return found;
}

int ControlVariable::read() const {
  int value = 0;
  MPI_T_cvar_read(VariableHandle(index_).get(), &value);
  return value;
}

bool ControlVariable::write(int value) const {
  return MPI_T_cvar_write(VariableHandle(index_).get(), &value) == MPI_SUCCESS;
}

ScopedAssignments::ScopedAssignments(std::span<const Assignment> assignments) {
  for (const auto& [variable, value] : assignments) {
    earlier_values_.emplace_back(&variable, variable.read());
    complete_ = variable.write(value) && complete_;
  }
}

ScopedAssignments::~ScopedAssignments() {
  for (const auto& [variable, value] : earlier_values_) static_cast<void>(variable->write(value));
}

}  // namespace venturi::bench
