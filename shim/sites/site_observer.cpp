#include "shim/sites/site_observer.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

/// A walk takes some microseconds, so one for each such time in MPI costs under 1%.
constexpr std::chrono::nanoseconds time_between_walks = 1ms;

/// The codecs get this, and then one part in 200 of the run, however many sites there are.
constexpr auto first_time_for_samples = 10ms;
constexpr int run_time_per_sample_time = 200;

}  // namespace

SiteObserver::SiteObserver()
    : walker_([this](Module& module, std::uintptr_t address) {
        Caller caller = module.caller_at(address);
        const std::vector<std::string> symbols = module.symbols_of(caller);
        if (!symbols.empty()) caller.symbol = symbols.front();
        const std::lock_guard lock(mutex_);
        return statistics_.add_caller(caller, [&] { return module.path(); });
      }) {}

CallStack SiteObserver::callers() {
  CallStack stack{};
  walker_.walk([&](std::size_t depth, CallerId caller) {
    stack[depth] = caller;
    return true;
  });
  return stack;
}

void SiteObserver::observe(const CallStack& stack, const CallRecord& record,
                           const Contribution& data) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  const bool may_sample =
      time_on_samples_ < first_time_for_samples + (now - start_) / run_time_per_sample_time;
  if (statistics_.observe(stack, record, data, may_sample, workspace_)) {
    time_on_samples_ += Clock::now() - now;
  }
}

// The call that completes a period gets all of it, so on average each gets its own time.
void SiteObserver::sample_time(CallRecord record) {
  {
    const std::lock_guard lock(mutex_);
    unsampled_time_ += record.time;
    record.time = unsampled_time_ - unsampled_time_ % time_between_walks;
    unsampled_time_ -= record.time;
  }
  if (record.time > 0ns) observe(callers(), record, {});
}

// Along a binomial tree, so that no rank holds more than a few ranks' sites.
const SiteStatistics& SiteObserver::merge_at_rank_0(MPI_Comm job) {
  // No collective runs on the job's communicator in observe mode, so its tags are free.
  constexpr int tag = 0;
  const std::lock_guard lock(mutex_);
  const int rank = job_rank();
  int ranks = 0;
  check(PMPI_Comm_size(job, &ranks));
  for (int distance = 1; distance < ranks; distance *= 2) {
    if ((rank & distance) != 0) {
      const std::vector<std::byte> packed = statistics_.pack();
      const int bytes = int(packed.size());
      check(PMPI_Send(&bytes, 1, MPI_INT, rank - distance, tag, job));
      check(PMPI_Send(packed.data(), bytes, MPI_BYTE, rank - distance, tag, job));
      break;
    }
    if (rank + distance >= ranks) continue;
    int bytes = 0;
    check(PMPI_Recv(&bytes, 1, MPI_INT, rank + distance, tag, job, MPI_STATUS_IGNORE));
    std::vector<std::byte> packed(bytes);
    check(PMPI_Recv(packed.data(), bytes, MPI_BYTE, rank + distance, tag, job, MPI_STATUS_IGNORE));
    statistics_.merge(packed);
  }
  statistics_.keep_heaviest(SiteStatistics::most_reported);
  return statistics_;
}

}  // namespace venturi
