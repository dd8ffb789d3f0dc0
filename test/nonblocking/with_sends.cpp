// Usage: with-sends MODE. Two ranks mix nonblocking collectives with sends that the library takes.
// It is a program of its own, since sends stay native beside the suite's stand-ins.
#include <array>
#include <string_view>

#include "shim/control.h"
#include "test/nonblocking/completers.h"
#include "test/nonblocking/require.h"
#include "test/nonblocking/sum.h"

namespace venturi::test {
namespace {

class Exchange {
 public:
  static constexpr int count = 20000;

  explicit Exchange(int tag) : tag_(tag), sent_(count, tag), received_(count) {
    MPI_Comm_rank(MPI_COMM_WORLD, &peer_);
    peer_ = 1 - peer_;
  }

  MPI_Request send(decltype(&MPI_Isend) function) {
    MPI_Request request = MPI_REQUEST_NULL;
    function(sent_.data(), count, MPI_INT, peer_, tag_, MPI_COMM_WORLD, &request);
    return request;
  }

  MPI_Request receive(decltype(&MPI_Irecv) function) {
    MPI_Request request = MPI_REQUEST_NULL;
    function(received_.data(), count, MPI_INT, peer_, tag_, MPI_COMM_WORLD, &request);
    return request;
  }

  [[nodiscard]] int probed_count() const {
    MPI_Status status;
    int found = 0;
    MPI_Probe(peer_, tag_, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &found);
    return found;
  }

  /// Since it was last asked.
  bool has_arrived() {
    const bool equal = received_ == sent_;
    std::ranges::fill(received_, 0);
    return equal;
  }

 private:
  int tag_;
  int peer_ = 0;
  std::vector<int> sent_;
  std::vector<int> received_;
};

// Each round frees its persistent requests, whose handles then serve other kinds of request.
void mix_requests(const Completer& complete, bool collective_first) {
  Exchange once(1);
  Exchange repeated(2);
  Sum sum(MPI_COMM_WORLD, 1);
  Sum repeated_sum(MPI_COMM_WORLD, 2);
  std::array<MPI_Request, 6> requests{};
  if (collective_first) requests[0] = repeated_sum.init();
  requests[1] = repeated.receive(MPI_Recv_init);
  requests[2] = repeated.send(MPI_Send_init);
  if (!collective_first) requests[0] = repeated_sum.init();
  for (int start = 0; start < 2; ++start) {
    sum.refill();
    repeated_sum.refill();
    MPI_Startall(3, requests.data());
    requests[3] = sum.start();
    requests[4] = once.send(MPI_Isend);
    if (start == 1) require(once.probed_count() == Exchange::count, "the size from a probe");
    requests[5] = once.receive(MPI_Irecv);
    complete_all(complete, requests);
    require(sum.is_right() && repeated_sum.is_right(), "the sums");
    require(once.has_arrived() && repeated.has_arrived(), "the messages");
  }
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests.at(i));
}

}  // namespace
}  // namespace venturi::test

int main(int argc, char** argv) {
  using namespace venturi::test;
  MPI_Init(&argc, &argv);
  const venturi::Control* const control = venturi::find_control();
  require(argc == 2 && control != nullptr, "the arguments and the library");
  const bool accelerates = std::string_view(argv[1]) == "on";
  std::vector<Completer> forms = completers();
  // MPICH 4.0 fails in MPI_Testall on its own persistent collectives.
  if (!accelerates) forms.resize(2);
  std::uint64_t rounds = 0;
  for (const Completer& complete : forms) mix_requests(complete, ++rounds % 2 == 0);
  // Two starts in a round, each of two sums and two sends.
  require(control->traffic().accelerated_calls == (accelerates ? 8 * rounds : 0), "the routes");
  MPI_Finalize();
}
