#include "compress/column_plan.h"

#include <algorithm>
#include <variant>

namespace venturi {
namespace {

// Columns take more time. So they must promise to leave at most this share of a plain frame,
constexpr double promising_columns_share = 0.9;
// and to save at least this share of the data.
constexpr double least_columns_saving = 1.0 / 32;

std::optional<ColumnPlan> plan_against(double plain_share, const Records& records) {
  if (records.share >=
      std::min(promising_columns_share * plain_share, plain_share - least_columns_saving)) {
    return std::nullopt;
  }
  return ColumnPlan{records, largest_useful_share * plain_share};
}

}  // namespace

std::optional<ColumnPlan> plan_columns(Codec codec, Element element, const LosslessPlan& plain,
                                       ConstBytes data, Workspace::Memory& memory) {
  if (codec == Codec::lz4) return std::nullopt;
  const auto* packing = std::get_if<Packing>(&plain.method);
  if (packing != nullptr && packing->mapping == Mapping::fixed_point && is_floating(element)) {
    return plan_columns(*packing, data, memory);
  }
  const auto records = find_records(element, data);
  if (!records) return std::nullopt;
  const auto plan = plan_against(plain.share, *records);
  if (!plan || packing == nullptr) return plan;
  return plan_against(least_expected_share(*packing, data, memory), *records);
}

std::optional<ColumnPlan> plan_columns(const Packing& grid, ConstBytes data,
                                       Workspace::Memory& memory) {
  const auto records = find_records(grid, data);
  return records ? plan_against(least_expected_share(grid, data, memory), *records) : std::nullopt;
}

}  // namespace venturi
