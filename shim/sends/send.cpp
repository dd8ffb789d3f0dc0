#include "shim/sends/send.h"

#include <new>

#include "shim/sends/verify_frame.h"
#include "shim/sites/sender_encoding.h"

namespace venturi::p2p {
namespace {

using Clock = Recorder::Clock;

/// What is left of the memory for the frames of nonblocking sends.
///
/// A frame counts until the program learns that its send is over, and not until that is so, lest
/// the speed of the network decide which messages are rounded.
std::atomic<std::int64_t> bytes_left_for_frames = std::int64_t{16} << 20;

/// Null if too little is left.
std::shared_ptr<void> take_share(std::uint64_t frame_bytes) {
  // This also limits the number of frames, each of which takes time in every poll.
  const std::int64_t bytes = std::max<std::int64_t>(std::int64_t(frame_bytes), 4096);
  const bool fits = (bytes_left_for_frames -= bytes) >= 0;
  std::shared_ptr<void> share(&bytes_left_for_frames,
                              [bytes](void*) { bytes_left_for_frames += bytes; });
  return fits ? std::move(share) : nullptr;
}

/// A message is encoded whole before it leaves, so a slight saving does not repay the time.
constexpr std::uint64_t longest_useful_frame(std::uint64_t message_bytes) {
  return message_bytes - message_bytes / 4;
}

/// Decoding is taken to last as long as encoding did.
bool saves_time(const MeasuredLink& link, std::uint64_t saved_bytes,
                Clock::duration encoding_time) {
  return link.time_for(saved_bytes) > 2 * encoding_time;
}

}  // namespace

Send::Send(const Message& message, Kind kind) : message_(message), kind_(kind) {
  Runtime* const runtime = Runtime::running();
  const std::optional<std::uint64_t> bytes = message.size();
  if (runtime == nullptr || !bytes || message.peer < 0 || message.tag < 0) return;
  comm_ = MessageState::of(message.comm);
  if (!comm_ || message.peer >= comm_->user().peers) return;

  configuration_ = runtime->configuration();
  const std::vector<int>& nodes = runtime->job().node_map()->labels;
  const std::optional<int> peer = comm_->job_rank_of(message.peer);
  framed_peer_ = comm_->job_rank_if_framed(message.peer);
  const bool between_nodes = !peer || nodes[*peer] != nodes[runtime->job().world().rank];
  record_.call = send_call(*bytes, between_nodes, comm_->user().all_ranks(), comm_->user().inter);
  route_ = comm_->route(configuration_->router, record_.call);
  configuration_->note_match(route_.rule);
  if (!route_.is_taken()) return;

  route_.reason = [&] {
    if (!peer) return Reason::foreign_communicator;
    if (kind == Kind::other) return Reason::no_schedule;
    if (*bytes <= shortest_frame) return Reason::small;
    std::optional<UserBuffer> data = message.data();
    if (!data) return Reason::invalid_argument;
    if (data->on_device()) return Reason::device_memory;
    data_ = std::move(*data);
    if (route_.reason == Reason::observing) return Reason::observing;
    return framed_peer_ ? Reason::accelerated : Reason::not_set_up;
  }();
  if (route_.accelerated())
    allowance_ = configuration_->sites.allowance(route_.rule, route_.action);
  record_.callers = runtime->recorder().callers_for(route_.reason);
}

Outgoing Send::begin() {
  Outgoing outgoing{message_};
  if (!configuration_) return outgoing;
  start_ = Clock::now();
  record_.reason = route_.reason;
  record_.rule = route_.rule;
  record_.outcome = {};
  if (route_.accelerated() && process.sends_no_frames) record_.reason = Reason::not_set_up;
  const std::uint64_t size = record_.call.bytes;
  std::uint64_t length = size;
  if (record_.reason == Reason::accelerated) {
    encode(outgoing);
    if (outgoing.bytes && !outgoing.padded_type) length = outgoing.bytes.bytes().size();
    record_.outcome.algorithm = Algorithm::direct;
    record_.outcome.tally = {
        .raw_bytes = size, .wire_bytes = length, .codec_time = Clock::now() - start_};
    configuration_->count_bound_use(route_.rule, allowance_, record_.outcome);
  }
  if (framed_peer_ && is_frame_length(length))
    announce({*framed_peer_, message_.tag, length}, size);
  return outgoing;
}

void Send::encode(Outgoing& outgoing) try {
  // Only the MPI can still use a communicator that was freed after MPI_Send_init.
  if (comm_->error_handler()->communicator_is_freed()) return;
  std::uint64_t most_bytes = longest_useful_frame(data_.size());
  if (kind_ == Kind::nonblocking) {
    most_bytes =
        std::min<std::uint64_t>(most_bytes, std::max<std::int64_t>(bytes_left_for_frames, 0));
  }
  outgoing.bytes = try_encoding(route_.action, most_bytes);
  if (outgoing.bytes && kind_ == Kind::nonblocking) {
    outgoing.share = take_share(outgoing.bytes.bytes().size());
    if (!outgoing.share) throw std::bad_alloc();
    outgoing.bytes.shrink_to_fit();
  }
  if (!outgoing.bytes) return;
  outgoing.message = message_.with_bytes(outgoing.bytes.bytes());
  if (lead_is_used_up(framed_peer_.value(), data_.size())) hold_back(outgoing);
} catch (const std::bad_alloc&) {
  outgoing = {message_};
  record_ = {.call = record_.call, .reason = Reason::no_resources, .rule = route_.rule};
}

/// Makes MPI wait for the receiver if it would natively. The values stay those of the frame.
void Send::hold_back(Outgoing& outgoing) const {
  // No MPI sends that much before its receiver is ready.
  outgoing.synchronous = data_.size() > longest_frame;
  if (outgoing.synchronous) return;
  // A smaller message may natively leave at once, and its program may count on that. So the frame
  // takes the length of the message, and MPI decides. The zeros are never written, and take no
  // memory.
  static std::array<std::byte, longest_frame> zeros;
  const Bytes frame = outgoing.bytes.bytes();
  outgoing.padded_type = std::make_unique<ByteType>();
  outgoing.padded_type->append(frame);
  outgoing.padded_type->append(ConstBytes(zeros).first(data_.size() - frame.size()));
  outgoing.message = message_.with_type(outgoing.padded_type->commit());
  note_padding_to_message_size(frame);
}

PooledBuffer Send::try_encoding(const Action& action, std::uint64_t most_bytes) {
  const auto [encoding, use] = choose_encoding(action, allowance_, data_);
  record_.outcome.bound_use = use == BoundUse::applied ? BoundUse::no_frame : use;
  // Under a bound every message is tried, so that its values do not depend on earlier ones.
  const bool lossy = encoding.bound.allows_loss();
  // Unless timing may choose: a frame must then save more on the network than its codec costs.
  const MeasuredLink& link = configuration_->router->link();
  const bool timed = route_.timed != Timed::nothing && link.is_known();
  const bool backs_off = !lossy || timed;
  if (action.codec == Codec::raw || (backs_off && !comm_->is_worth_encoding(data_.size())))
    return {};

  PooledBuffer frame = encode_frame({process.mark, comm_->user().rank, message_.tag}, encoding,
                                    data_, data_.size(), most_bytes);
  if (backs_off) {
    comm_->note_encoding(data_.size(),
                         frame && (!timed || saves_time(link, data_.size() - frame.bytes().size(),
                                                        Clock::now() - start_)));
  }
  if (!frame) return frame;
  record_.outcome.codec = lossy && action.codec == Codec::automatic ? Codec::quant : action.codec;
  record_.outcome.bound = encoding.bound;
  record_.outcome.bound_use = use;
  if (configuration_->settings.mode == Mode::verify) {
    record_.outcome.largest_error = verify_frame(frame.bytes(), data_, encoding);
  }
  return frame;
}

void Send::finish() {
  Runtime* const runtime = Runtime::running();
  if (!configuration_ || runtime == nullptr) return;
  const UserBuffer nothing;
  runtime->recorder().record(record_, start_, configuration_->settings.policy,
                             record_.reason == Reason::observing ? data_ : nothing);
}

}  // namespace venturi::p2p
