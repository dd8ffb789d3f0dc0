#include "shim/collectives/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "compress/float_environment.h"
#include "shim/collectives/rooted.h"
#include "shim/collectives/tightest_bound.h"
#include "shim/implementation.h"
#include "shim/log.h"

namespace venturi {
namespace {

// In pieces, since device memory moves in messages with an int for a count.
constexpr std::size_t piece_bytes = 1 << 30;

void read_all(const UserBuffer& buffer, Bytes data) {
  for (std::size_t i = 0; i < data.size(); i += piece_bytes) {
    buffer.read(i, data.subspan(i, std::min(piece_bytes, data.size() - i)));
  }
}

std::vector<std::byte> contents_of(const UserBuffer& buffer) {
  std::vector<std::byte> data(buffer.size());
  read_all(buffer, data);
  return data;
}

void restore(const UserBuffer& buffer, ConstBytes all, ByteRange range) {
  for (std::size_t i = range.offset; i < range.end(); i += piece_bytes) {
    buffer.write(i, all.subspan(i, std::min(piece_bytes, range.end() - i)));
  }
}

template <class Real>
Real real_at(ConstBytes data, std::size_t index) {
  Real value{};
  std::memcpy(&value, &data[index * sizeof(Real)], sizeof(Real));
  return value;
}

template <class Real>
void drop_signs(std::vector<std::byte>& data) {
  for (std::size_t i = 0; i < data.size() / sizeof(Real); ++i) {
    const Real magnitude = std::abs(real_at<Real>(data, i));
    std::memcpy(&data[i * sizeof(Real)], &magnitude, sizeof(Real));
  }
}

/// Tells each receiver of an edge `own`, and gives what the sender of each received edge has told.
template <class Fact>
std::vector<Fact> ask_senders(const Fact& own, const Edges& edges, Channel& channel) {
  using Words = std::array<std::int64_t, sizeof(Fact) / sizeof(std::int64_t)>;
  const auto peers_of = [](const Edges::OneWay& way) {
    std::vector<int> peers;
    peers.reserve(way.edges.size());
    for (const Edge& edge : way.edges) peers.push_back(edge.peer);
    return peers;
  };
  std::vector<Fact> facts(edges.received.edges.size());
  std::vector<std::int64_t> replies(facts.size() * Words().size());
  channel.transport().exchange_notes(peers_of(edges.sent), std::bit_cast<Words>(own),
                                     peers_of(edges.received), replies);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    facts[i] = std::bit_cast<Fact>(real_at<Words>(std::as_bytes(std::span(replies)), i));
  }
  return facts;
}

/// Whether this MPI has a fault in calls of this kind, so that it cannot judge ours.
bool native_is_known_wrong(const Invocation& call, const TransferSpec& spec) {
  if (const auto& reduction = spec.reduction) {
    return !is_floating(reduction->scalar) && !reduction->same_as_native;
  }
  // Open MPI takes the displacements in bytes for ones in elements.
  if (is_open_mpi())
    return call.collective() == Collective::alltoallw && call.user.all_ranks() == 1;
  // MPICH 4.0 confuses the numbers of sources and destinations, which differ in no other topology.
  if (call.collective() != Collective::neighbor_alltoallw) return false;
  int topology = MPI_UNDEFINED;
  check_raised(PMPI_Topo_test(call.user.comm, &topology));
  return library_version().starts_with("MPICH Version:\t4.0") && topology == MPI_DIST_GRAPH;
}

}  // namespace

Verification::Verification(const Invocation& call, const TransferSpec& spec,
                           const Transfer& transfer)
    : call_(call),
      spec_(spec),
      transfer_(transfer),
      rounds_(spec.reduction && is_floating(spec.reduction->scalar)),
      native_is_wrong_(native_is_known_wrong(call, spec)),
      before_(overwritten().size()),
      terms_(measures_terms() ? transfer.input().size() : 0),
      magnitudes_(measures_terms() && spec.call.op == Op::sum ? transfer.output().size() : 0) {}

bool Verification::measures_terms() const {
  return rounds_ && spec_.reduction->scalar != Scalar::other_floating;
}

bool Verification::may_round_blocks_together() const {
  // There each sender has a bound of its own, and no rank knows the others'.
  if (spec_.sizes) return true;
  return call_.collective() == Collective::alltoall && spec_.call.ranks > spec_.call.nodes &&
         spec_.action.bound.allows_loss();
}

const UserBuffer& Verification::overwritten() const {
  return input_written() ? transfer_.input() : transfer_.output();
}

std::vector<Arguments> Verification::native_calls() {
  Arguments native = call_.arguments;
  // MPICH 4.0 crashes in some reductions in place.
  if (input_written()) native.send.buffer = before_.data();
  if (!measures_terms() || spec_.call.op != Op::sum) return {native};
  Arguments sum = call_.arguments;
  // MPICH 4.0 rejects a null buffer even at MPI_ROOT, which sends nothing.
  if (!terms_.empty()) sum.send.buffer = terms_.data();
  sum.receive.buffer = magnitudes_.data();
  return {sum, native};
}

void Verification::before_native_calls() {
  const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
  read_all(overwritten(), before_);
  const UserBuffer& input = transfer_.input();
  // Without sites a rank also stands for senders whose types it does not know.
  const Encoding own = spec_.action.by_site
                           ? transfer_.own_encoding(spec_).encoding
                           : Encoding{.element = input.element(), .bound = spec_.action.bound};
  own_loss_ = {own.bound, std::int64_t(input.is_untyped() ? own.element : Element::bytes)};
  if (may_round_blocks_together()) own_marks_ = Marks(own.element, own.bound, contents_of(input));
  if (!measures_terms()) return;
  read_all(transfer_.input(), terms_);
  largest_contribution_ = Marks(input.element(), own.bound, terms_).scale();
  (is_single(transfer_.input().element()) ? drop_signs<float> : drop_signs<double>)(terms_);
}

void Verification::after_native_calls(Channel& channel) {
  parts_.clear();
  find_parts(channel);
  if (measures_terms()) {
    // Magnitudes sort as their bits do.
    auto largest = std::bit_cast<std::int64_t>(largest_contribution_);
    const std::optional<Group> team = participants(call_, channel);
    channel.agree_on_maximum(team ? &*team : nullptr, {&largest, 1});
    largest_contribution_ = std::bit_cast<double>(largest);
  }
  expected_ = contents_of(transfer_.output());
  // The old output is put back too, so that a byte that our call fails to write is noticed.
  if (input_written()) {
    restore(overwritten(), before_, {0, before_.size()});
  } else if (call_.receive.blocks > 0) {
    for (const Part& part : parts_) restore(overwritten(), before_, part.range);
  }
}

/// Collective. Each of `count` senders fills in its `own` place.
std::vector<Verification::Loss> Verification::losses_of_all(std::size_t count,
                                                            std::optional<std::size_t> own,
                                                            Channel& channel) const {
  std::vector<Loss> losses(count, own_loss_);
  if (!spec_.action.by_site) return losses;
  // No word of a Loss is negative.
  std::vector<std::int64_t> words(count * sizeof(Loss) / sizeof(std::int64_t));
  const Bytes bytes = std::as_writable_bytes(std::span(words));
  if (own) std::memcpy(&bytes[*own * sizeof(Loss)], &own_loss_, sizeof(Loss));
  const std::optional<Group> team = participants(call_, channel);
  channel.agree_on_maximum(team ? &*team : nullptr, words);
  for (std::size_t i = 0; i < count; ++i) losses[i] = real_at<Loss>(bytes, i);
  return losses;
}

void Verification::find_parts(Channel& channel) {
  if (is_direct(call_.collective())) {
    const Edges edges = carried_edges();
    for (const Edge& edge : edges.received.edges) parts_.push_back({edge.range, own_loss_});
    if (is_routed_by_edge(call_.collective()) || spec_.action.by_site) {
      // Each edge came under its sender's rule and site.
      for (std::size_t i = 0; const Loss& its : ask_senders(own_loss_, edges, channel)) {
        parts_[i++].loss = its;
      }
    }
    if (may_round_blocks_together()) {
      for (std::size_t i = 0; const Marks& its : ask_senders(own_marks_, edges, channel)) {
        parts_[i++].marks = its;
      }
    }
  } else if (gathers_to_all(call_.collective())) {
    const std::vector<Loss> losses = losses_of_all(call_.user.all_ranks(), channel.rank(), channel);
    for (std::uint64_t start = 0; const int rank : channel.peers().ranks()) {
      parts_.push_back(
          {{start, call_.receive.bytes_of(rank - channel.first_peer())}, losses[rank]});
      start = parts_.back().range.end();
    }
  } else if (spec_.reduction) {
    const Bound own = own_loss_.bound;
    parts_.push_back({{0, transfer_.output().size()},
                      {spec_.action.by_site ? agree_on_tightest(own, call_, channel) : own}});
  } else {
    const auto own = call_.is_root ? std::optional<std::size_t>(0) : std::nullopt;
    parts_.push_back({{0, transfer_.output().size()}, losses_of_all(1, own, channel).front()});
  }
}

Edges Verification::carried_edges() const {
  if (spec_.carries_some_edges()) return spec_.edges;
  if (!spec_.sizes) return find_edges(call_, {}, [](int, std::uint64_t) { return true; });
  // Some rooms are longer than their messages, which may be empty.
  Edges edges;
  const BlockSizes& sizes = *spec_.sizes;
  for (int peer = 0; peer < call_.user.size; ++peer) {
    if (sizes.sent[peer].bytes > 0) edges.sent.add({peer, sizes.sent[peer]}, peer);
    if (sizes.received[peer] == 0) continue;
    edges.received.add(filled_part({peer, sizes.rooms[peer]}, sizes.received[peer]), peer);
  }
  return edges;
}

double Verification::judge() const {
  // MPIs overwrite the room of an Allgatherv, or misplace its blocks.
  if (native_is_wrong_ || transfer_.had_room()) return 0;
  const FloatEnvironment standard;
  const std::vector<std::byte> actual = contents_of(transfer_.output());
  double largest = 0;
  for (const Part& part : parts_) largest = std::max(largest, judge_part(part, actual));
  return largest;
}

double Verification::judge_part(Part part, ConstBytes actual) const {
  const ConstBytes ours = actual.subspan(part.range.offset, part.range.bytes);
  const auto differs =
      std::mismatch(ours.begin(), ours.end(), expected_.data() + part.range.offset).first;
  if (differs == ours.end()) return 0;

  const auto bytes_as = Element(part.loss.bytes_as);
  const Element element = is_floating(bytes_as) ? bytes_as : transfer_.output().element();
  Action action = spec_.action;
  action.bound = part.loss.bound;
  const Bound bound = bound_for(action, element, spec_.call.op);
  if (is_floating(element) && (bound.allows_loss() || rounds_)) {
    return is_single(element) ? judge_reals<float>(part, actual, element, bound)
                              : judge_reals<double>(part, actual, element, bound);
  }
  // Neither packed data, blocks of several types nor a long double tell what their values are.
  const Side& side = call_.arguments.receive;
  const bool opaque =
      side.type == MPI_PACKED || (side.types != nullptr && element == Element::bytes);
  if (rounds_ || (part.loss.bound.allows_loss() && opaque)) return 0;
  fail(fmt::format("byte {} differs from the native result",
                   part.range.offset + (differs - ours.begin())));
}

template <class Real>
double Verification::judge_reals(Part part, ConstBytes actual, Element element, Bound bound) const {
  using Limits = std::numeric_limits<Real>;
  const std::optional<Op> op = spec_.call.op;
  const auto [first, bytes] = part.range;
  // Untyped reals may start at any byte, and be followed by a few more.
  actual = actual.subspan(first, bytes);
  const ConstBytes expected = ConstBytes(expected_).subspan(first, bytes);
  if (!std::ranges::equal(actual.last(bytes % sizeof(Real)), expected.last(bytes % sizeof(Real)))) {
    fail(fmt::format("the bytes before byte {} differ from the native result", part.range.end()));
  }
  const Marks marks =
      part.marks ? *part.marks : Marks(element, bound, rounds_ ? ConstBytes() : expected);
  const double range = rounds_ ? largest_contribution_ : marks.scale();
  const auto limit = [](double factor, double scale) {
    return factor > 0 ? factor * scale : std::numeric_limits<double>::infinity();
  };
  double largest = 0;
  for (std::size_t i = 0; i < bytes / sizeof(Real); ++i) {
    if (std::memcmp(&actual[i * sizeof(Real)], &expected[i * sizeof(Real)], sizeof(Real)) == 0)
      continue;
    const double ours = real_at<Real>(actual, i);
    const double native = real_at<Real>(expected, i);
    double scale = magnitudes_.empty() ? std::abs(native) : real_at<Real>(magnitudes_, i);
    if (op == Op::prod && is_complex(element)) scale += std::abs(real_at<Real>(expected, i ^ 1));
    // Where a reduction overflows or meets a NaN, its order decides the result.
    const bool overflows = op == Op::prod && !std::isfinite(ours);
    if (rounds_ && (!std::isfinite(scale) || std::isnan(ours) || overflows)) continue;

    double allowed = std::min(
        {limit(bound.absolute, 1), limit(bound.relative, scale), limit(bound.range, range)});
    if (!bound.allows_loss() || (!rounds_ && marks.arrives_exactly(native))) allowed = 0;
    if (op == Op::sum || op == Op::prod) {
      allowed += 4 * spec_.call.ranks * Limits::epsilon() * (scale + allowed);
    }
    // A program may have subnormal numbers count as zero, in comparisons too.
    if (rounds_) allowed += 4 * spec_.call.ranks * Limits::min();
    const double error = std::abs(ours - native);
    if (!(error <= allowed) || !std::isfinite(error)) {
      fail(fmt::format(
          "value {} is {} where the native result is {}, and only {} is allowed between them",
          first / sizeof(Real) + i, ours, native, allowed));
    }
    largest = std::max(largest, error);
  }
  return largest;
}

void Verification::fail(const std::string& what) const {
  stop_job(fmt::format("verify: a promise is broken on rank {} in {} of {} bytes: {}", job_rank(),
                       name(call_.collective()), spec_.call.bytes, what));
}

}  // namespace venturi
