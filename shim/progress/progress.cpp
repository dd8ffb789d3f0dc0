#include "shim/progress/progress.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "shim/implementation.h"
#include "shim/progress/worker.h"

namespace venturi::nonblocking {
namespace {

// Each side sets its own and then reads the other's, so at least one of them sees the other.
std::atomic<int> left_to_program = 0;
std::atomic<bool> worker_in_progress = false;

/// Held by the worker around a call that may make progress.
class Permission {
 public:
  Permission() {
    // A thread of the program's that stands in for the worker may run the program's ops.
    if (granted_ || left_to_program > 0) return;
    worker_in_progress = true;
    granted_ = left_to_program == 0;
    if (!granted_) worker_in_progress = false;
  }
  ~Permission() {
    if (Worker::is_this_thread()) worker_in_progress = false;
  }
  Permission(const Permission&) = delete;
  Permission& operator=(const Permission&) = delete;

  explicit operator bool() const { return granted_; }

 private:
  bool granted_ = !Worker::is_this_thread();
};

/// MPI_Testany returns the first complete request, and makes progress only if there is none. A
/// receive from MPI_PROC_NULL at the end of the array sees to it that there always is one.
int collect_completed(int count, MPI_Request* requests, int* done, int* indices,
                      MPI_Status* statuses) {
  *done = 0;
  std::vector<MPI_Request> all(count + 1);
  std::copy_n(requests, count, all.begin());
  int code = PMPI_Irecv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &all.back());
  for (int first = 0; code == MPI_SUCCESS && first <= count;) {
    int index = MPI_UNDEFINED;
    int found = 0;
    MPI_Status status{};
    code = PMPI_Testany(count + 1 - first, &all[first], &index, &found, &status);
    if (index == MPI_UNDEFINED) break;
    first += index;
    if (first < count) {
      indices[*done] = first;
      statuses[(*done)++] = status;
    }
    ++first;
  }
  if (all.back() != MPI_REQUEST_NULL) PMPI_Request_free(&all.back());
  std::copy_n(all.begin(), count, requests);
  return code;
}

}  // namespace

ProgressLeftToProgram::ProgressLeftToProgram() {
  ++left_to_program;
  while (worker_in_progress) std::this_thread::yield();
}

ProgressLeftToProgram::~ProgressLeftToProgram() { --left_to_program; }

bool ProgressLeftToProgram::anywhere() { return left_to_program > 0; }

int test_some(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const Permission may_progress;
  const int code =
      (may_progress ? PMPI_Testsome : collect_completed)(count, requests, done, indices, statuses);
  *done = std::max(*done, 0);
  return code;
}

int test(MPI_Request& request, bool& done) {
  const Permission may_progress;
  int flag = 0;
  int index = 0;
  MPI_Status status{};
  const int code = may_progress ? PMPI_Test(&request, &flag, &status)
                                : collect_completed(1, &request, &flag, &index, &status);
  done = flag != 0 || code != MPI_SUCCESS || request == MPI_REQUEST_NULL;
  return code;
}

int peek(MPI_Request& request, bool& done) {
  // MPICH would raise the error in either call.
  if (const Permission may_progress; may_progress && is_open_mpi()) {
    int flag = 0;
    const int code = PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    done = flag != 0 || code != MPI_SUCCESS;
    return code;
  }
  return test(request, done);
}

}  // namespace venturi::nonblocking
