#include "shim/comm/agreement.h"

#include <algorithm>

namespace venturi {

Agreement::Agreement(MpiTransport& transport, const Group* team, std::span<std::int64_t> values,
                     Merge merge)
    : transport_(transport),
      team_(team),
      values_(values),
      merge_(merge),
      size_(team != nullptr ? team->size() : transport.ranks()),
      place_(team != nullptr ? team->position(team->seat(transport.rank())) : transport.rank()),
      heard_(values.begin(), values.end()) {}

bool Agreement::test() {
  while (transport_.notes_are_done()) {
    if (!begin_round()) return true;
  }
  return false;
}

void Agreement::wait() {
  while (begin_round()) transport_.await_notes();
}

// A dissemination: each round doubles the ranks that one has heard of. Some are heard of twice,
// which changes neither a maximum nor a union.
bool Agreement::begin_round() {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    values_[i] =
        merge_ == Merge::maximum ? std::max(values_[i], heard_[i]) : values_[i] | heard_[i];
  }
  if (distance_ >= size_) return false;
  transport_.receive_note(rank_at(place_ + distance_), std::as_writable_bytes(std::span(heard_)));
  transport_.send_note(rank_at(place_ - distance_ + size_), std::as_bytes(values_));
  distance_ *= 2;
  return true;
}

int Agreement::rank_at(std::int64_t place) const {
  return team_ != nullptr ? team_->ranks()[place % size_] : int(place % size_);
}

}  // namespace venturi
