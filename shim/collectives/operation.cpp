#include "shim/collectives/operation.h"

#include <utility>

#include "compress/float_environment.h"
#include "shim/collectives/rooted.h"
#include "shim/implementation.h"

namespace venturi {
namespace {

OwnedArguments start_for_bystanders(const Invocation& call) {
  OwnedArguments owned(call_for_bystanders(call));
  // Open MPI and Intel MPI skip an empty call, and would then number later ones otherwise than the
  // bystanders do.
  for (Side* side : {&owned.send, &owned.receive}) {
    side->buffer = owned.keep(std::vector<std::byte>(cut_alignment)).data();
    side->count = 1;
    if (!is_reduction(call.collective())) side->type = MPI_BYTE;
  }
  return owned;
}

OwnedArguments start_without_edges(const Invocation& call, const Edges& edges) {
  OwnedArguments rest = without_edges(call, edges);
  // Open MPI also skips an empty exchange that is in place. There a rank's own block is never
  // touched, so it may as well have a value.
  if (!is_open_mpi() || !call.in_place || is_rooted(call.collective())) return rest;
  Side& side = rest.receive;
  NumberList& counts = rest.keep(NumberList());
  for (int block = 0; block < call.receive.blocks; ++block) {
    counts.push_back(block == call.user.rank ? 1 : side.counts[block]);
  }
  side.counts = counts.view(rest.large);
  if (side.types != nullptr) {
    auto& types = rest.keep(std::vector(side.types, side.types + call.receive.blocks));
    types[call.user.rank] = MPI_BYTE;
    side.types = types.data();
  }
  return rest;
}

}  // namespace

Operation::Operation(const Invocation& call, TransferSpec& spec, Channel& channel,
                     const Configuration& configuration, int rule)
    : call_(call),
      spec_(spec),
      channel_(channel),
      configuration_(configuration),
      rule_(rule),
      transfer_(call, channel) {
  // A rank that only receives has no use for its site.
  if (!spec.action.by_site || spec.reduction || input().size() > 0) {
    transfer_.allow(configuration.sites.allowance(rule, spec.action));
  }
  if (configuration.settings.mode == Mode::verify) verification_.emplace(call_, spec_, transfer_);
}

std::vector<Arguments> Operation::native_calls() {
  const bool blocks = spec_.call.form == Form::blocking;
  if (verification_) {
    std::vector<Arguments> calls = verification_->native_calls();
    // The bystanders of a nonblocking call start only one, and would fall out of step.
    if (blocks || !call_.has_bystanders() || calls.size() == 1) return calls;
    verification_.reset();
  }
  if (call_.has_bystanders()) {
    remainder_ = blocks ? OwnedArguments(call_for_bystanders(call_)) : start_for_bystanders(call_);
  } else if (spec_.carries_some_edges()) {
    remainder_ = (blocks ? without_edges : start_without_edges)(call_, spec_.edges);
  } else {
    return {};
  }
  return {remainder_};
}

void Operation::before_native_calls() {
  if (verification_) verification_->before_native_calls();
}

bool Operation::follows_its_rule() const {
  return !spec_.carries_some_edges() || !spec_.edges.empty();
}

Outcome Operation::run(Path path) {
  if (verification_) {
    const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
    verification_->after_native_calls(channel_);
  }
  if (!spec_.small_edges.empty()) send_small_edges();
  Outcome outcome;
  if (follows_its_rule()) {
    const Action of_rule = std::exchange(spec_.action, on_path(spec_.action, path));
    outcome = transfer_.run(spec_);
    spec_.action = of_rule;
    configuration_.count_bound_use(rule_, transfer_.allowance(), outcome);
  }
  if (verification_) outcome.largest_error = verification_->judge();
  return outcome;
}

void Operation::send_small_edges() {
  TransferSpec exact{spec_.call};
  exact.action = {.codec = Codec::raw, .chunk_bytes = spec_.action.chunk_bytes};
  exact.edges = spec_.small_edges;
  transfer_.run(exact);
}

}  // namespace venturi
