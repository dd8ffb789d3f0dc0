#include "algorithms/engine/engine.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "algorithms/engine/memory_stream.h"

namespace venturi {
namespace {

using Stage = Task::Stage;

// A ticket is a task's index and, for a receive, which of its arrivals it is. Sends and
// scales need no more than to be counted.
constexpr Ticket tickets_per_task = 64;
constexpr Ticket only_counted = tickets_per_task - 1;

std::size_t buffers_needed(const Step& step) { return step.arrivals() + 2; }

[[noreturn]] void throw_unequal_amounts() {
  throw std::length_error("the ranks passed different amounts of data");
}

class Pipeline {
 public:
  Pipeline(const Work& work, Transport& transport, SharedSlots& slots, Scratch& scratch,
           const Tally& so_far)
      : work_(work),
        transport_(transport),
        slots_(slots),
        scratch_(scratch),
        threads_(scratch.workers.begin(work)),
        tally_(so_far) {
    live_.reserve(scratch.tasks.size());
    spare_.reserve(scratch.tasks.size());
  }
  ~Pipeline() { scratch_.workers.abandon(); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  void run(const Plan& plan, const Phase& phase) {
    ChunkOrder order(plan, phase);
    chunk_bytes_ = plan.chunk_bytes;
    unreserved_ = scratch_.buffers.reset(plan.chunk_bytes, plan.stages);
    spare_.clear();
    for (std::size_t i = order.window(threads_); i-- > 0;) spare_.push_back(&scratch_.tasks[i]);

    while (!order.done() || !live_.empty()) {
      while (!order.done() && has_room_for(*order.peek().step)) {
        admit(order.peek());
        order.pop();
      }
      const auto codec_time_before = tally_.codec_time;
      start_ready_tasks();
      scratch_.workers.help();
      const bool advanced = send_computed_tasks();
      // Polling costs more than a task without codec work, so such tasks go in a row.
      if (advanced && tally_.codec_time == codec_time_before) continue;
      if (messages_pending_ == 0) continue;
      for (const Completion& completion : transport_.poll(!advanced && computing_ == 0)) {
        complete(completion);
      }
    }
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  [[nodiscard]] bool has_room_for(const Step& step) const {
    const unsigned span = Transport::number_span / (work_.passes_scales() ? 2 : 1);
    const bool numbers_free = live_.empty() || next_serial_ - live_.front()->serial < span;
    return !spare_.empty() && buffers_needed(step) <= unreserved_ && numbers_free;
  }

  [[nodiscard]] Ticket ticket(const Task& task, std::size_t which) const {
    return static_cast<Ticket>((&task - scratch_.tasks.data()) * tickets_per_task + which);
  }

  Bytes take_buffer(Task& task) { return task.held.emplace_back(scratch_.buffers.take()); }

  void admit(const Chunk& chunk) {
    Task& task = *live_.emplace_back(spare_.back());
    spare_.pop_back();
    const Step& step = *chunk.step;
    const auto [offset, bytes] = chunk.range;
    unreserved_ -= buffers_needed(step);

    task.chunk = chunk;
    task.serial = next_serial_++;
    task.stage = Stage::receiving;
    task.codec_time = {};
    task.input = step.input ? work_.input_of(step).direct(offset, bytes) : nullptr;
    task.output =
        step.output && !work_.overlapping ? work_.output_of(step).direct(offset, bytes) : nullptr;

    // Numbered now, since both ends admit in the same order but are ready to send in any.
    task.numbers.clear();
    for (const auto* targets : {&step.to_near, &step.to_far}) {
      for (const int peer : *targets) task.numbers.push_back(transport_.number_send(peer));
    }
    if (sends_scale(step)) task.numbers.push_back(transport_.number_send(step.to_near.front()));

    // Every receive has room for a whole chunk. If ranks pass different amounts, we then see it
    // ourselves, where MPICH 4.0 would raise the truncation on MPI_COMM_WORLD.
    const bool straight_in =
        task.output != nullptr && step.arrivals() == 1 && !step.input && bytes == chunk_bytes_;
    task.arrivals.clear();
    for (const auto* sources : {&step.from_near, &step.from_far}) {
      for (const int peer : *sources) {
        const Bytes room =
            straight_in ? Bytes(task.output, bytes) : take_buffer(task).first(chunk_bytes_);
        transport_.receive(peer, transport_.number_receive(peer), room,
                           ticket(task, task.arrivals.size()));
        task.arrivals.push_back({.room = room.first(bytes)});
      }
    }
    task.messages_pending = task.arrivals.size();
    if (work_.passes_scales() && step.partials_from_near) receive_scales(task);
    messages_pending_ += task.messages_pending;
  }

  [[nodiscard]] bool sends_scale(const Step& step) const {
    return work_.passes_scales() && step.partial_to_near;
  }

  void receive_scales(Task& task) {
    for (std::size_t i = 0; const int peer : task.chunk.step->from_near) {
      const Bytes room = std::as_writable_bytes(std::span(&task.arrivals[i++].scale, 1));
      transport_.receive(peer, transport_.number_receive(peer), room, ticket(task, only_counted));
      ++task.messages_pending;
    }
  }

  void complete(const Completion& completion) {
    Task& task = scratch_.tasks[completion.ticket / tickets_per_task];
    --task.messages_pending;
    --messages_pending_;
    if (const Ticket which = completion.ticket % tickets_per_task; which != only_counted) {
      arrive(task, which, completion.bytes);
    } else if (task.messages_pending == 0 && task.stage == Stage::sending) {
      retire(task);
    }
  }

  void arrive(Task& task, std::size_t which, std::size_t bytes) {
    const Step& step = *task.chunk.step;
    Arrival& arrival = task.arrivals[which];
    if (bytes > arrival.room.size()) throw_unequal_amounts();
    arrival.message = arrival.room.first(bytes);
    const bool plain = bytes == arrival.room.size();
    if (which < step.from_near.size()) {
      if (!plain) open_slot(arrival);
      return;
    }
    tally_.received_bytes += bytes;
    if (!plain && arrival.room.data() == task.output) {
      // The frame landed where its values are to go.
      const Bytes aside = take_buffer(task).first(bytes);
      std::memcpy(aside.data(), arrival.message.data(), bytes);
      arrival.message = aside;
    }
    if (step.relays_frame()) send_far(task, arrival.message);
  }

  void open_slot(Arrival& arrival) {
    SharedSlots::Slot slot = 0;
    std::memcpy(&slot, arrival.message.data(), std::min(sizeof slot, arrival.message.size()));
    if (arrival.message.size() != sizeof slot || !slots_.has(slot) ||
        arrival.room.size() > SharedSlots::slot_bytes) {
      throw_unequal_amounts();
    }
    slots_.synchronise(slot);
    arrival.slot = slot;
    arrival.message = slots_.contents(slot, arrival.room.size());
  }

  /// Oldest first, and only a few ahead of the threads, so that a late arrival need not queue.
  void start_ready_tasks() {
    const int most = threads_ == 1 ? 1 : 3 * threads_;
    bool input_unread = false;
    for (Task* task : live_) {
      if (computing_ >= most) return;
      const Step& step = *task->chunk.step;
      const Stage stage = task->stage.load(std::memory_order_acquire);
      const bool arrived =
          stage == Stage::receiving && (task->messages_pending == 0 ||
                                        (step.relays_frame() && task->arrivals[0].message.data()));
      if (arrived && !(work_.overlapping && step.output && input_unread)) start(*task);
      input_unread = input_unread || (step.input && stage < Stage::computed);
    }
  }

  void start(Task& task) {
    const Step& step = *task.chunk.step;
    const std::size_t bytes = task.chunk.range.bytes;
    task.slot = step.to_near.empty() ? std::nullopt : slots_.claim(bytes, step.to_near.size());
    if (!step.to_near.empty() && SharedSlots::suits(bytes)) {
      ++(task.slot ? tally_.shared_chunks : tally_.missed_chunks);
    }
    if (task.slot) task.shared = slots_.contents(*task.slot, bytes);
    if (encodes(step, work_)) task.frame_room = take_buffer(task);
    if (task.output != nullptr) {
      task.place = {task.output, bytes};
    } else if (task.slot && step.to_far.empty()) {
      // A far send may still read its values when the slot's readers have let it go.
      task.place = task.shared;
    } else if (adds_into_arrival(task, work_)) {
      task.place = task.arrivals.front().room;
    } else {
      task.place = take_buffer(task).first(bytes);
    }
    task.stage = Stage::computing;
    ++computing_;
    scratch_.workers.submit(task);
  }

  bool send_computed_tasks() {
    const int before = computing_;
    for (std::size_t i = 0; i < live_.size() && computing_ > 0;) {
      Task& task = *live_[i];
      if (task.stage.load(std::memory_order_acquire) == Stage::computed) {
        --computing_;
        send(task);
        if (task.messages_pending == 0) {
          retire(task);
          continue;
        }
      }
      ++i;
    }
    return computing_ != before;
  }

  void send(Task& task) {
    if (task.failure) std::rethrow_exception(std::exchange(task.failure, nullptr));
    const Step& step = *task.chunk.step;
    task.stage = Stage::sending;
    tally_.codec_time += task.codec_time;
    const ConstBytes far = step.relays_frame() ? task.arrivals[0].message : task.message;
    if (!step.relays_frame()) send_far(task, far);

    ConstBytes near = task.values;
    if (task.slot) {
      slots_.synchronise(*task.slot);
      near = std::as_bytes(std::span(&*task.slot, 1));
      tally_.shared_bytes += task.shared.size();
    }
    for (std::size_t i = 0; i < step.to_near.size(); ++i) {
      post_send(task, step.to_near[i], task.numbers[i], near);
    }
    if (sends_scale(step)) {
      post_send(task, step.to_near.front(), task.numbers.back(),
                std::as_bytes(std::span(&task.scale, 1)));
    }
    release_unless(task, [&](const std::byte* data) {
      return (!step.to_far.empty() && data == far.data()) ||
             (!step.to_near.empty() && data == near.data());
    });
  }

  void send_far(Task& task, ConstBytes message) {
    const Step& step = *task.chunk.step;
    for (std::size_t i = 0; i < step.to_far.size(); ++i) {
      post_send(task, step.to_far[i], task.numbers[step.to_near.size() + i], message);
      tally_.raw_bytes += task.chunk.range.bytes;
      tally_.wire_bytes += message.size();
    }
  }

  void post_send(Task& task, int peer, int number, ConstBytes message) {
    transport_.send(peer, number, message, ticket(task, only_counted));
    ++task.messages_pending;
    ++messages_pending_;
  }

  /// Early, so that the next task finds the same memory in the cache.
  template <class InUse>
  void release_unless(Task& task, InUse in_use) {
    std::erase_if(task.held, [&](Bytes buffer) {
      if (in_use(buffer.data())) return false;
      scratch_.buffers.give_back(buffer);
      return true;
    });
    for (Arrival& arrival : task.arrivals) {
      if (arrival.slot && !in_use(arrival.message.data())) {
        slots_.release(*std::exchange(arrival.slot, std::nullopt));
      }
    }
  }

  void retire(Task& task) {
    release_unless(task, [](const std::byte*) { return false; });
    unreserved_ += buffers_needed(*task.chunk.step);
    live_.erase(std::find(live_.begin(), live_.end(), &task));
    spare_.push_back(&task);
  }

  const Work& work_;
  Transport& transport_;
  SharedSlots& slots_;
  Scratch& scratch_;
  int threads_;

  /// In the order of admission.
  std::vector<Task*> live_;
  std::vector<Task*> spare_;
  std::size_t chunk_bytes_ = 0;
  std::size_t unreserved_ = 0;
  std::size_t messages_pending_ = 0;
  int computing_ = 0;
  std::uint64_t next_serial_ = 0;
  Tally tally_;
};

/// Gives the ranks that encode another's data that rank's `Encoding`.
void share_encoding(const Plan& plan, Encoding& encoding, Transport& transport) {
  const Bytes bytes = std::as_writable_bytes(std::span(&encoding, 1));
  std::size_t pending = plan.encoders.size();
  for (const int peer : plan.encoders) transport.send(peer, transport.number_send(peer), bytes, 0);
  if (plan.encodes_for) {
    transport.receive(*plan.encodes_for, transport.number_receive(*plan.encodes_for), bytes, 0);
    ++pending;
  }
  while (pending > 0) pending -= transport.poll(true).size();
}

}  // namespace

Tally run_plan(const Plan& plan, Work work, Transport& transport, SharedSlots& slots,
               Scratch& scratch, const Tally& so_far) {
  share_encoding(plan, work.encoding, transport);
  const MemoryStream staging(scratch.buffers.staging());
  work.staging = &staging;
  Pipeline pipeline(work, transport, slots, scratch, so_far);
  for (std::size_t i = 0; i < plan.phase_count(); ++i) pipeline.run(plan, *plan.phase(i));
  return pipeline.tally();
}

}  // namespace venturi
