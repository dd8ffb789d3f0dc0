#include "shim/transport/node_segment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "shim/errors.h"

namespace venturi {
namespace {

/// 16 for each of a few ranks, and 4 for each of many.
std::size_t slots_for(std::size_t ranks) {
  return std::clamp<std::size_t>(128, 4 * ranks, 16 * ranks);
}

struct Descriptor {
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number = -1;
};

struct Invitation {
  pid_t process = 0;
  int descriptor = -1;
  dev_t device = 0;
  ino_t inode = 0;
};

Invitation create(Descriptor& file, std::size_t bytes) {
  // Past this limit the kernel would send a signal that kills the program.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes) return {};
  file.number = memfd_create("venturi", MFD_CLOEXEC);
  // Reserved now, since memory that cannot be had later is a SIGBUS.
  struct stat status {};
  if (file.number < 0 || posix_fallocate(file.number, 0, static_cast<off_t>(bytes)) != 0 ||
      fstat(file.number, &status) != 0) {
    return {};
  }
  return {getpid(), file.number, status.st_dev, status.st_ino};
}

int accept(const Invitation& invitation) {
  const std::string path = fmt::format("/proc/{}/fd/{}", invitation.process, invitation.descriptor);
  // In another container the same path is some other file.
  struct stat status {};
  const bool same = stat(path.c_str(), &status) == 0 && status.st_dev == invitation.device &&
                    status.st_ino == invitation.inode;
  return same ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
}

}  // namespace

NodeSegment::~NodeSegment() {
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
}

void NodeSegment::attach(MPI_Comm node) {
  int rank = 0;
  int ranks = 0;
  check(PMPI_Comm_rank(node, &rank));
  check(PMPI_Comm_size(node, &ranks));
  if (ranks == 1) return;
  const std::size_t slots = slots_for(ranks);
  const std::size_t bytes = SharedSlots::memory_for(slots);

  Descriptor file;
  Invitation invitation = rank == 0 ? create(file, bytes) : Invitation{};
  check(PMPI_Bcast(&invitation, sizeof invitation, MPI_BYTE, 0, node));
  if (invitation.descriptor < 0) return;
  if (rank != 0) file.number = accept(invitation);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number, 0);
  if (memory != MAP_FAILED) memory_ = {static_cast<std::byte*>(memory), bytes};

  int attached = memory_.empty() ? 0 : 1;
  check(PMPI_Allreduce(MPI_IN_PLACE, &attached, 1, MPI_INT, MPI_MIN, node));
  if (attached == 0) return;
  const std::size_t first_slot = slots * rank / ranks;
  slots_ = SharedSlots(memory_, static_cast<SharedSlots::Slot>(first_slot));
}

}  // namespace venturi
