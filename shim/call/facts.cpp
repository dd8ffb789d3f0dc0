#include "shim/call/facts.h"

#include <algorithm>

#include "shim/datatype/predefined.h"
#include "shim/errors.h"

namespace venturi {
namespace {

struct Arities {
  Arity send;
  Arity receive;
};

Arities arities_of(Collective collective, bool is_root, bool inter) {
  using enum Arity;
  switch (collective) {
    case Collective::bcast:
      return is_root ? Arities{one, none} : Arities{none, one};
    case Collective::reduce:
      return is_root ? Arities{inter ? none : one, one} : Arities{one, none};
    case Collective::allreduce:
      return {one, one};
    case Collective::allgather:
      return {one, per_peer};
    case Collective::allgatherv:
      return {one, listed};
    case Collective::scatter:
      return {is_root ? per_peer : none, one};
    case Collective::gather:
      return {one, is_root ? per_peer : none};
    case Collective::reduce_scatter:
      return {listed, one};
    case Collective::reduce_scatter_block:
      return {per_peer, one};
    case Collective::alltoall:
      return {per_peer, per_peer};
    case Collective::alltoallv:
      break;
  }
  return {listed, listed};
}

[[gnu::hot]] bool measure(SideFacts& facts, const Membership& user, bool needs_offsets) {
  if (facts.arity == Arity::none) return true;
  const Side& side = *facts.side;
  if (facts.buffer == MPI_IN_PLACE) return false;
  std::int64_t total = facts.arity == Arity::per_peer ? facts.count * user.peers : facts.count;
  std::int64_t largest = facts.count;
  if (facts.arity == Arity::listed) {
    if (!side.counts || (needs_offsets && !side.offsets)) return false;
    for (int peer = 0; peer < user.peers; ++peer) {
      if (side.counts[peer] < 0) return false;
      total += side.counts[peer];
      largest = std::max(largest, side.counts[peer]);
    }
  }
  if (total <= 0) return total == 0;
  if (side.type == MPI_DATATYPE_NULL) return false;
  const auto type_bytes = type_size(side.type, user.comm);
  if (!type_bytes) throw RaisedError(MPI_ERR_TYPE);
  facts.type_bytes = *type_bytes;
  facts.bytes = total * facts.type_bytes;
  facts.largest_block_bytes = largest * facts.type_bytes;
  return true;
}

/// Points the side that is MPI_IN_PLACE to its data in the other.
bool resolve_in_place(const Arguments& a, const Membership& user, Facts& facts) {
  if (user.inter || a.collective == Collective::bcast) return false;
  if (is_rooted(a.collective) && !facts.is_root) return false;
  if (a.collective == Collective::scatter) {
    facts.receive = {&a.send, a.send.buffer, Arity::one, a.send.count, a.send.count * user.rank};
  } else if (is_reduction(a.collective)) {
    facts.send.buffer = a.receive.buffer;
  } else if (facts.send.arity != Arity::one) {
    facts.send = facts.receive;
  } else if (facts.receive.arity == Arity::per_peer) {
    facts.send = {&a.receive, a.receive.buffer, Arity::one, a.receive.count,
                  a.receive.count * user.rank};
  } else if (a.receive.counts && a.receive.offsets) {
    facts.send = {&a.receive, a.receive.buffer, Arity::one, a.receive.counts[user.rank],
                  a.receive.offsets[user.rank]};
  }
  return true;
}

/// A rank's own block must be as large where it is sent as where it is received.
bool own_block_fits(const Facts& facts, const Membership& user, Collective collective) {
  if (user.inter || is_reduction(collective)) return true;
  if (facts.send.arity == Arity::none || facts.receive.arity == Arity::none) return true;
  return facts.send.bytes_of(user.rank) == facts.receive.bytes_of(user.rank);
}

}  // namespace

Facts facts_of(const Arguments& a, const Membership& user) {
  Facts facts;
  if (is_rooted(a.collective)) {
    if (user.inter && a.root == MPI_PROC_NULL) return {.valid = true};
    facts.is_root = a.root == (user.inter ? MPI_ROOT : user.rank);
    if (!facts.is_root && (a.root < 0 || a.root >= user.peers)) return facts;
  }
  const Arities arities = arities_of(a.collective, facts.is_root, user.inter);
  facts.send = {&a.send, a.send.buffer, arities.send, a.send.count};
  facts.receive = {&a.receive, a.receive.buffer, arities.receive, a.receive.count};
  if (a.collective == Collective::reduce_scatter && a.send.counts) {
    facts.receive.count = a.send.counts[user.rank];
  }

  const SideFacts& may_be_in_place =
      a.collective == Collective::scatter ? facts.receive : facts.send;
  facts.in_place = may_be_in_place.arity != Arity::none && may_be_in_place.buffer == MPI_IN_PLACE;
  if (facts.in_place && !resolve_in_place(a, user, facts)) return facts;

  const bool needs_offsets = a.collective != Collective::reduce_scatter;
  facts.valid = measure(facts.send, user, needs_offsets) &&
                measure(facts.receive, user, needs_offsets) &&
                own_block_fits(facts, user, a.collective);

  facts.bytes = std::max(facts.send.bytes, facts.receive.bytes);
  if (a.collective == Collective::scatter || a.collective == Collective::gather) {
    if (!facts.is_root) facts.bytes *= user.size;
  } else if (a.collective == Collective::allgather) {
    facts.bytes = std::max(facts.bytes, facts.send.bytes * user.size);
  }
  return facts;
}

}  // namespace venturi
