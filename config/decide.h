// Finds the rule that a call matches. routing/router.h builds on that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "algorithms/names.h"
#include "compress/codec.h"

namespace venturi {

struct Policy;

/// Both ends count.
struct Range {
  static constexpr Range exactly(std::uint64_t value) { return {value, value}; }

  std::uint64_t min = 0;
  std::uint64_t max = UINT64_MAX;

  friend bool operator==(Range, Range) = default;
};

/// `nonblocking` includes persistent collectives, and `send` every kind of send. `other` is time in
/// MPI that no rule can take, which is only counted.
enum class Form : std::uint8_t { blocking, nonblocking, send, other };

/// What a call of `Form::other` does.
enum class Activity : std::uint8_t { receive, wait, probe, barrier, scan, io, other };
inline constexpr std::array<std::string_view, 7> activity_names{
    "receive", "wait", "probe", "barrier", "scan", "io", "other"};

/// The facts about a call that every rank knows alike.
struct Call {
  Collective collective = Collective::bcast;
  bool inter = false;
  /// Of the call's largest buffer, uncompressed.
  std::uint64_t bytes = 0;
  /// Both groups count on an inter-communicator.
  int ranks = 1;
  int nodes = 1;
  std::optional<Op> op;
  /// A send, and a call of `Form::other`, leave `collective` and `op` as they are.
  Form form = Form::blocking;
  Activity activity = Activity::other;
  /// An Alltoallv or Alltoallw whose blocks travel together, and not each on its own.
  bool merged = false;

  friend bool operator==(const Call&, const Call&) = default;
};

/// One message, on a communicator of `ranks` ranks.
constexpr Call send_call(std::uint64_t bytes, bool between_nodes, int ranks, bool inter = false) {
  return {.inter = inter,
          .bytes = bytes,
          .ranks = ranks,
          .nodes = between_nodes ? 2 : 1,
          .form = Form::send};
}

/// Recorded with `Reason::not_handled`.
constexpr Call other_call(Activity activity) { return {.form = Form::other, .activity = activity}; }

/// As reports have it: "allreduce", "iallreduce", "send" or "wait".
std::string name(const Call& call);

/// Which floating types a bound applies to; each includes its complex form.
struct LossyTypes {
  bool floats = true;
  bool doubles = true;

  [[nodiscard]] bool has(Element element) const {
    return is_floating(element) && (is_single(element) ? floats : doubles);
  }
};

struct Action {
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::automatic;
  /// Allows no loss where the codec is `raw` or `lz4`, or where the user's bound is zero; nor in
  /// the decision for a call below `smallest_bounded_bytes`.
  Bound bound;
  LossyTypes lossy_types;
  /// The rule has sites. Then `bound` serves only to route the call, and each sender encodes by its
  /// own `Allowance`.
  bool by_site = false;
  /// Some site has a bound and `bytes_as`.
  bool may_bound_bytes = false;
  bool round_root = false;
  /// If not, timing may choose between paths whose bits differ.
  bool reproducible = true;
  /// Zero leaves it to the cost model.
  std::uint64_t chunk_bytes = 0;
  /// Threads that run codecs, the calling one included.
  int threads = 1;
};

/// Smaller calls carry time steps, norms and counts rather than fields, so `decide` gives them no
/// bound, whatever their rule.
inline constexpr std::uint64_t smallest_bounded_bytes = 1024;

/// The part of a rule's bound that may apply to such data: all of it, or none.
Bound bound_for(const Action& action, Element element, std::optional<Op> op);

/// Why a call went the way it did. `decide` gives the first seven.
enum class Reason : std::uint8_t {
  accelerated,
  native_rule,
  single_rank,
  single_node,
  small,
  no_rule,
  no_schedule,           ///< Not accelerated on an inter-communicator.
  unsupported_op,        ///< A user-defined op, MINLOC, MAXLOC, or an op that the type lacks.
  invalid_argument,      ///< Native MPI reports the error.
  foreign_communicator,  ///< It joins processes from spawn or connect.
  not_set_up,            ///< The communicator has not yet carried enough to repay its set-up.
  no_resources,          ///< No scratch memory or message tags could be had.
  device_memory,
  native_is_faster,  ///< Learnt from earlier calls, or from the speed of the link.
  native_on_trial,   ///< Timed, to learn which is faster.
  bystander,         ///< An MPI_PROC_NULL rank of an inter-communicator.
  observing,
  rdma_network,  ///< A reduction that cannot be raced, where the switches may do it.
  not_handled,   ///< A call of `Form::other`.
};

inline constexpr std::array<std::string_view, 19> reason_names{
    "accelerated", "native_rule",  "single_rank",    "single_node",      "small",
    "no_rule",     "no_schedule",  "unsupported_op", "invalid_argument", "foreign_communicator",
    "not_set_up",  "no_resources", "device_memory",  "native_is_faster", "native_on_trial",
    "bystander",   "observing",    "rdma_network",   "not_handled"};
static_assert(reason_names.size() == std::size_t(Reason::not_handled) + 1);

std::string_view name(Reason reason);

struct Decision {
  static constexpr int no_rule = -1;

  Reason reason = Reason::no_rule;
  /// Index in `Policy::rules`.
  int rule = no_rule;
  Action action;

  [[nodiscard]] bool accelerated() const { return reason == Reason::accelerated; }
};

/// Allocates nothing and does no floating-point arithmetic.
Decision decide(const Policy& policy, const Call& call);

/// No call of this kind with fewer bytes is accelerated, whatever its op and whichever of these
/// numbers of ranks and nodes it has; UINT64_MAX if none is. For sends any `collective` will do.
std::uint64_t smallest_accelerated(const Policy& policy, Collective collective, bool inter,
                                   Range ranks, Range nodes, Form form = Form::blocking,
                                   bool merged = false);

/// Whether a rule that is not native has the key for this form. In observe mode a key that the user
/// left out counts as given, so that `decide` tells what it would bring.
bool takes(const Policy& policy, Form form);

}  // namespace venturi
