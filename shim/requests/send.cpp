#include "shim/requests/send.h"

#include <new>

#include "shim/requests/verify_frame.h"

namespace venturi::p2p {
namespace {

using Clock = Recorder::Clock;

/// A message is encoded whole before it leaves, so a slight saving does not repay the time.
constexpr std::uint64_t longest_useful_frame(std::uint64_t message_bytes) {
  return message_bytes - message_bytes / 4;
}

/// Decoding is taken to last as long as encoding did.
bool saves_time(std::uint64_t saved_bytes, Clock::duration encoding_time) {
  return process.mebibyte_time / 1024 * std::int64_t(saved_bytes / 1024) > 2 * encoding_time;
}

}  // namespace

Send::Send(const Message& message, Kind kind) : message_(message) {
  const Runtime* const runtime = Runtime::running();
  const std::optional<std::uint64_t> bytes = message.size();
  if (runtime == nullptr || !bytes || message.peer < 0 || message.tag < 0) return;
  comm_ = CommState::of(message.comm);
  if (!comm_ || message.peer >= comm_->user().peers) return;

  configuration_ = runtime->configuration();
  const Settings& settings = configuration_->settings;
  const std::vector<int>& nodes = runtime->job().node_map()->labels;
  const std::optional<int> peer = comm_->job_rank_of(message.peer);
  const bool between_nodes = !peer || nodes[*peer] != nodes[runtime->job().world().rank];
  record_.call = send_call(*bytes, between_nodes, comm_->user().all_ranks(), comm_->user().inter);
  decision_ = decide(settings.policy, record_.call);
  configuration_->note_match(decision_.rule);
  if (!decision_.accelerated()) return;

  decision_.reason = [&] {
    if (!peer) return Reason::foreign_communicator;
    if (kind != Kind::standard) return Reason::no_schedule;
    if (*bytes <= shortest_frame) return Reason::small;
    std::optional<UserBuffer> data = message.data();
    if (!data) return Reason::invalid_argument;
    if (data->on_device()) return Reason::device_memory;
    data_ = std::move(*data);
    if (settings.mode == Mode::observe) return Reason::observing;
    return process.frames_allowed ? Reason::accelerated : Reason::not_set_up;
  }();
}

PooledBuffer Send::encode() {
  if (!configuration_) return {};
  start_ = Clock::now();
  record_ = {.call = record_.call, .reason = decision_.reason, .rule = decision_.rule};
  if (!decision_.accelerated()) return {};
  record_.algorithm = Algorithm::direct;
  PooledBuffer frame;
  try {
    // Only the MPI can still use a communicator that was freed after MPI_Send_init.
    if (!comm_->freed()) frame = try_encoding(decision_.action);
  } catch (const std::bad_alloc&) {
    record_.reason = Reason::no_resources;
  }
  record_.codec_time = Clock::now() - start_;
  record_.raw_bytes = data_.size();
  record_.wire_bytes = frame ? frame.bytes().size() : data_.size();
  return frame;
}

PooledBuffer Send::try_encoding(Action action) {
  const Element element = data_.element();
  const Encoding encoding{action.codec, element, bound_for(action, element, std::nullopt)};
  // Under a bound every message is tried, so that its values do not depend on earlier ones.
  const bool lossy = encoding.bound.allows_loss();
  // Unless timing may choose: a frame must then save more on the network than its codec costs.
  const bool timed = !action.reproducible && action.codec == Codec::automatic &&
                     record_.call.nodes > 1 && process.mebibyte_time.count() > 0;
  const bool backs_off = !lossy || timed;
  BackOff& back_off = comm_->back_off(data_.size());
  if (action.codec == Codec::raw || (backs_off && back_off.skips())) return {};

  PooledBuffer frame = encode_frame({process.mark, comm_->user().rank, message_.tag}, encoding,
                                    data_, data_.size(), longest_useful_frame(data_.size()));
  if (backs_off) {
    back_off.note(frame && (!timed || saves_time(data_.size() - frame.bytes().size(),
                                                 Clock::now() - start_)));
  }
  if (!frame) return frame;
  record_.codec = lossy && action.codec == Codec::automatic ? Codec::quant : action.codec;
  record_.bound = encoding.bound;
  if (configuration_->settings.mode == Mode::verify) {
    record_.largest_error = verify_frame(frame.bytes(), data_, encoding.bound);
  }
  return frame;
}

void Send::finish() {
  Runtime* const runtime = Runtime::running();
  if (!configuration_ || runtime == nullptr) return;
  if (record_.reason == Reason::accelerated) {
    Outcome outcome{record_.algorithm, record_.codec, record_.bound};
    outcome.tally.raw_bytes = record_.raw_bytes;
    outcome.tally.wire_bytes = record_.wire_bytes;
    runtime->count_call(outcome);
  }
  if (!runtime->recorder().recording()) return;
  std::vector<std::byte> room;
  const ConstBytes sample = record_.reason == Reason::observing ? data_.sample(room) : ConstBytes();
  runtime->recorder().record(record_, start_, configuration_->settings.policy, data_.element(),
                             sample);
}

}  // namespace venturi::p2p
