#include "tools/bench/mpi/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "tools/bench/data.h"
#include "tools/bench/sparse.h"

namespace venturi::bench {
namespace {

Element element_of(Type type) {
  constexpr std::array elements{Element::f32, Element::f64, Element::int32, Element::bytes};
  return elements.at(std::size_t(type));
}

bool is_floating_reduction(const Case& c) {
  return is_reduction(c.collective) && is_floating(c.type);
}

bool has_identical_results(Collective c) {
  return c == Collective::bcast || c == Collective::allreduce || gathers_to_all(c);
}

/// MPICH 4.0 reads from the address MPI_IN_PLACE here, which would end the whole run.
bool crashes_natively(const Job& job, const Case& c) {
  constexpr std::uint64_t short_message = 2048;
  return c.collective == Collective::reduce && c.in_place && c.root != 0 &&
         c.size > short_message && job.nodes() < job.ranks() &&
         mpi_version().starts_with("MPICH 4.0");
}

}  // namespace

Workload::Workload(const Job& job, const Case& c, std::uint64_t seed)
    : job_(job), case_(c), seed_(seed) {
  layout_ = c.matrix.empty() ? lay_out(c, job.rank(), job.ranks())
                             : lay_out_blocks(c, job.rank(),
                                              SparseProduct(c.matrix, c.size).counts(job.ranks()));
  if (crashes_natively(job, c)) {
    throw std::runtime_error("MPICH 4.0 crashes in an in-place Reduce to any root but 0");
  }
  input_.resize(layout_.input * width(c.type));
  right_.resize(layout_.output * width(c.type));
  output_.resize(std::max(right_.size(), sends_from_output() ? input_.size() : 0));
  // MPI takes two null buffers for one and the same.
  input_.reserve(1);
  output_.reserve(1);
  if (is_floating_reduction(c)) magnitudes_.resize(right_.size());
  if (!c.matrix.empty()) SparseProduct(c.matrix, c.size).multiply(0, right_);
  fill_input();
}

void Workload::fill_input() {
  if (!case_.matrix.empty()) {
    SparseProduct(case_.matrix, case_.size).multiply(layout_.position, input_);
  } else if (layout_.idle) {
    fill_identity(case_, input_);
  } else {
    fill_data(case_, seed_, layout_.position, input_);
  }
  input_fingerprint_ = fingerprint(input_);
}

bool Workload::sends_from_output() const {
  return layout_.in_place && case_.collective != Collective::scatter;
}

ConstBytes Workload::result() const { return ConstBytes(output_).first(right_.size()); }

Contender::Calls Workload::bind(const Contender& contender, const Communicator& communicator) {
  return contender.bind(
      {case_, layout_, job_.rank(), input_.data(), output_.data(), communicator.handle()});
}

void Workload::learn_expected(const Contender::Calls& native, const Action& action) {
  const auto run_into = [&](std::vector<std::byte>& kept) {
    reset();
    run(native, 1);
    std::copy_n(output_.begin(), kept.size(), kept.begin());
  };
  // Whatever the op: `check` itself holds a product to no loss.
  const Bound bound = bound_for(action, element_of(case_.type), std::nullopt);
  expected_ = {.type = case_.type, .values = right_, .bound = bound};
  input_may_change_ = action.round_root && case_.collective == Collective::bcast;
  if (case_.matrix.empty()) run_into(right_);
  if (!is_floating_reduction(case_)) return;

  take_magnitudes(case_.type, input_);
  if (layout_.idle) std::fill(input_.begin(), input_.end(), std::byte{0});
  run_into(magnitudes_);
  fill_input();
  expected_.op = case_.op;
  expected_.operands = job_.ranks();
  expected_.magnitudes = magnitudes_;
}

void Workload::place_input() {
  if (!sends_from_output()) return;
  std::copy(input_.begin(), input_.end(),
            output_.begin() + std::ptrdiff_t(layout_.in_place_offset * width(case_.type)));
}

void Workload::reset() {
  std::fill(output_.begin(), output_.end(), std::byte{0x7e});
  place_input();
}

int Workload::run(const Contender::Calls& calls, int times) {
  if (!sends_from_output()) return calls(times);
  for (int i = 1; i < times; ++i) {
    calls(1);
    place_input();
  }
  return calls(1);
}

void Workload::inspect(Record& record) {
  Verdict found;
  const std::uint64_t print = fingerprint(result());
  if (record.last_fingerprint != print) found = check(expected_, result());
  record.last_fingerprint = print;
  record.history = record.history * 31 + print;
  if (fingerprint(input_) != input_fingerprint_) {
    if (!input_may_change_) found.fault = "the send buffer was changed";
    fill_input();
  }
  record.verdict.largest_error = std::max(record.verdict.largest_error, found.largest_error);
  if (record.verdict.fault.empty()) record.verdict.fault = found.fault;
}

Verdict Workload::conclude(const Record& record) const {
  Verdict verdict{largest_of_all(record.verdict.largest_error),
                  job_.first_complaint(record.verdict.fault)};
  if (!verdict.fault.empty() || !has_identical_results(case_.collective)) return verdict;
  const auto histories = job_.collect(right_.empty() ? 0 : record.history);
  const auto second_group = std::size_t(case_.groups ? case_.groups->first : 0);
  std::size_t model = 0;
  for (std::size_t rank = 0; rank < histories.size() && verdict.fault.empty(); ++rank) {
    if (rank == second_group || histories[model] == 0) model = rank;
    if (histories[rank] != 0 && histories[rank] != histories[model]) {
      verdict.fault = fmt::format("ranks {} and {} hold different bits", model, rank);
    }
  }
  return verdict;
}

}  // namespace venturi::bench
