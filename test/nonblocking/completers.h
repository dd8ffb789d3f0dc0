// Every form of Wait and Test, as a way to complete some requests.
#pragma once

#include <mpi.h>

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace venturi::test {

/// Completes some of `count` requests, of which `next` are complete already, and tells how many.
using Completer = std::function<int(MPI_Request* all, int count, int next)>;

/// This many come first, and the Test forms after them.
inline constexpr std::size_t wait_forms = 4;
/// Those that give MPI all the requests at once.
inline constexpr std::array<std::size_t, 6> forms_with_arrays{1, 2, 3, 5, 6, 7};

inline std::vector<Completer> completers() {
  constexpr std::size_t most_requests = 8;
  static std::array<MPI_Status, most_requests> statuses;
  static std::array<int, most_requests> indices;
  static int flag = 0;
  return {
      [](MPI_Request* all, int, int next) { return MPI_Wait(&all[next], statuses.data()), 1; },
      [](MPI_Request* all, int count, int) {
        return MPI_Waitall(count, all, statuses.data()), count;
      },
      [](MPI_Request* all, int count, int) {
        return MPI_Waitany(count, all, indices.data(), statuses.data()), 1;
      },
      [](MPI_Request* all, int count, int) {
        return MPI_Waitsome(count, all, &flag, indices.data(), statuses.data()), flag;
      },
      [](MPI_Request* all, int, int next) {
        return MPI_Test(&all[next], &flag, statuses.data()), flag;
      },
      [](MPI_Request* all, int count, int) {
        return MPI_Testall(count, all, &flag, statuses.data()), count * flag;
      },
      [](MPI_Request* all, int count, int) {
        return MPI_Testany(count, all, indices.data(), &flag, statuses.data()), flag;
      },
      [](MPI_Request* all, int count, int) {
        return MPI_Testsome(count, all, &flag, indices.data(), statuses.data()), flag;
      },
      [](MPI_Request* all, int, int next) {
        MPI_Request_get_status(all[next], &flag, statuses.data());
        return flag == 0 ? 0 : (MPI_Wait(&all[next], statuses.data()), 1);
      },
  };
}

inline void complete_all(const Completer& complete, std::span<MPI_Request> requests) {
  const int count = static_cast<int>(requests.size());
  for (int done = 0; done < count;) done += complete(requests.data(), count, done);
}

}  // namespace venturi::test
