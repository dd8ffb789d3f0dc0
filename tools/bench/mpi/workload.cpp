#include "tools/bench/mpi/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "config/routing/router.h"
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
  return gathers_to_all(c) || (has_one_vector(c) && traits(c).root != Root::receives);
}

bool shares_block_with_neighbours(Collective c) {
  return is_neighbourhood(c) && traits(c).sends == BlockCount::one;
}

Layout lay_out(const Job& job, const Case& c) {
  if (c.form == Form::send) return lay_out_exchange(c, job.rank(), job.leaders());
  if (c.matrix.empty()) return lay_out(c, job.rank(), job.ranks());
  return lay_out_blocks(c, job.rank(), SparseProduct(c.matrix, c.size).counts(job.ranks()));
}

void extend(std::uint64_t& history, std::uint64_t print) { history = history * 31 + print; }

/// MPICH 4.0 reads from the address MPI_IN_PLACE here, which would end the whole run.
bool crashes_natively(const Job& job, const Case& c) {
  constexpr std::uint64_t short_message = 2048;
  return c.collective == Collective::reduce && c.in_place && c.root != 0 &&
         c.size > short_message && job.nodes() < job.ranks() &&
         mpi_version().starts_with("MPICH 4.0");
}

}  // namespace

Workload::Workload(const Job& job, const Case& c, std::uint64_t seed)
    : job_(job),
      case_(c),
      seed_(seed),
      layout_(lay_out(job, c)),
      sent_(c, layout_, Strips::Constructor::vector),
      received_(c, layout_, Strips::Constructor::subarray) {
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
  return layout_.in_place && traits(case_.collective).root != Root::sends;
}

Call Workload::call_with_block(int count) const {
  if (case_.form == Form::send) {
    const auto node = [&](int rank) { return job_.leaders().at(std::size_t(rank)); };
    const auto& arrivals = layout_.arrivals;
    const bool leaves_node =
        !arrivals.empty() && node(arrivals.front().sender) != node(job_.rank());
    return send_call(layout_.bytes, leaves_node, job_.ranks());
  }
  return {case_.collective, case_.groups.has_value(),
          size_for_rules(case_, layout_, count, job_.ranks()), job_.ranks(), job_.nodes(),
          is_reduction(case_.collective) ? std::optional(case_.op) : std::nullopt, case_.form,
          Activity::other,
          // Its blocks may then be merged, which lets a bound reach smaller ones.
          case_.form == Form::blocking && job_.ranks() > job_.nodes()};
}

Call Workload::call() const {
  const std::vector<int>& counts = layout_.counts;
  return call_with_block(counts.empty() ? 0 : *std::max_element(counts.begin(), counts.end()));
}

Action Workload::senders_action(const Policy& policy) const {
  Call own = call();
  if (!is_routed_by_edge(case_.collective)) return decide(policy, own).action;
  const bool one_edge = is_rooted(case_.collective) && job_.rank() != case_.root;
  const Router router(policy);
  const Route largest_edge = router.route(one_edge ? call_with_block(layout_.count) : own);
  own.bytes = std::max(input_.size(), right_.size());
  return router.route_of_sender(own, largest_edge).action;
}

ConstBytes Workload::result() const { return ConstBytes(output_).first(right_.size()); }

Contender::Calls Workload::bind(const Contender& contender, const Communicator& communicator,
                                Form form, Pause& pause) {
  return contender.bind({case_, layout_, sent_, received_, job_.rank(), input_.data(),
                         output_.data(), communicator.handle(), form, pause});
}

void Workload::learn_expected(const Contender::Calls& native, const Policy& policy) {
  const auto run_into = [&](std::vector<std::byte>& kept) {
    reset();
    run(native, 1);
    std::copy_n(output_.begin(), kept.size(), kept.begin());
  };
  const Element element = element_of(case_.type);
  const Action action = senders_action(policy);
  // Whatever the op: `check` itself holds a product to no loss.
  const Bound bound = bound_for(action, element, std::nullopt);
  const auto bounds = job_.collect(bound);
  const auto marks = job_.collect(Marks(element, bound, input_));
  const int any_sender =
      traits(case_.collective).root == Root::sends ? case_.root : job_.ranks() - 1;
  expected_ = {.type = case_.type,
               .values = right_,
               .bound = bounds.at(std::size_t(any_sender)),
               .marks = std::ranges::max(marks, {}, &Marks::scale)};
  for (const auto& [sender, count] : layout_.arrivals) {
    const bool accelerated = decide(policy, call_with_block(count)).accelerated();
    expected_blocks_.push_back({.type = case_.type,
                                .bound = accelerated ? bounds.at(std::size_t(sender)) : Bound{},
                                .marks = marks.at(std::size_t(sender))});
  }
  input_may_change_ = case_.collective == Collective::bcast && action.round_root;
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

Verdict Workload::check_result() const {
  if (expected_blocks_.empty()) return check(expected_, result());
  Verdict verdict;
  std::size_t offset = 0;
  for (int row = 0; row < layout_.rows; ++row) {
    for (std::size_t block = 0; block < expected_blocks_.size(); ++block) {
      const auto count = std::size_t(layout_.arrivals[block].count / layout_.rows);
      Expected part = expected_blocks_[block];
      part.values = expected_.values.subspan(offset, count * width(case_.type));
      part.first_index = offset / width(case_.type);
      verdict.merge(check(part, result().subspan(offset, part.values.size())));
      offset += part.values.size();
    }
  }
  return verdict;
}

void Workload::inspect(Record& record) {
  Verdict found;
  const std::uint64_t print = fingerprint(result());
  if (record.last_fingerprint != print) found = check_result();
  record.last_fingerprint = print;
  extend(record.history, print);
  if (shares_block_with_neighbours(case_.collective)) {
    extend(record.neighbours.front(), fingerprint(result().first(input_.size())));
    extend(record.neighbours.back(), fingerprint(result().last(input_.size())));
  }
  if (fingerprint(input_) != input_fingerprint_) {
    if (!input_may_change_) found.fault = "the send buffer was changed";
    fill_input();
  }
  record.verdict.merge(found);
}

std::string Workload::compare_receivers(const Record& record) const {
  const auto histories = job_.collect(right_.empty() ? 0 : record.history);
  const auto second_group = std::size_t(case_.groups ? case_.groups->first : 0);
  std::size_t model = 0;
  for (std::size_t rank = 0; rank < histories.size(); ++rank) {
    if (rank == second_group || histories[model] == 0) model = rank;
    if (histories[rank] != 0 && histories[rank] != histories[model]) {
      return fmt::format("ranks {} and {} hold different bits", model, rank);
    }
  }
  return {};
}

std::string Workload::compare_neighbours(const Record& record) const {
  const auto histories = job_.collect(record.neighbours);
  for (std::size_t before = 0; before < histories.size(); ++before) {
    const std::size_t after = (before + 2) % histories.size();
    if (histories[before].back() != histories[after].front()) {
      return fmt::format("the neighbours of rank {} hold different bits",
                         (before + 1) % histories.size());
    }
  }
  return {};
}

Verdict Workload::conclude(const Record& record) const {
  Verdict verdict{largest_of_all(record.verdict.largest_error),
                  job_.first_complaint(record.verdict.fault)};
  if (!verdict.fault.empty()) return verdict;
  if (has_identical_results(case_.collective)) verdict.fault = compare_receivers(record);
  if (shares_block_with_neighbours(case_.collective)) verdict.fault = compare_neighbours(record);
  return verdict;
}

}  // namespace venturi::bench
