// Bounds by call site in sends.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "test/sends/support.h"

namespace venturi::test {
namespace {

using Callback = std::function<void()>;

// These count their calls, so that their frames stay on the stack and their code differs.
std::atomic<int> inner_calls;
std::atomic<int> outer_calls;

[[gnu::noinline]] void inner_site(const Callback& action) {
  action();
  ++inner_calls;
}

[[gnu::noinline]] void outer_site(const Callback& action) {
  action();
  ++outer_calls;
}

[[gnu::noinline]] void beneath_frames(int frames, const Callback& action) {
  static std::atomic<int> calls;
  // Through a pointer, which no compiler turns into a loop.
  static auto* volatile again = beneath_frames;
  frames == 0 ? action() : again(frames - 1, action);
  ++calls;
}

std::string site(const std::string& place, const std::string& keys = "abs_error = 1e-3") {
  return "\n[[rule.site]]\ncalled_from = '" + place + "'\n" + keys;
}

const std::string near_sends = "min_nodes = 1";
const std::string inner = "sends-*:*::inner_site";
const std::string outer = "sends-*:*::outer_site";

Values waves(int count = large) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = 3 + std::sin(i / 50.0);
  return values;
}

/// Rank 0 sends `waves` from within `around`. Both ranks get the largest error.
double error_of_send(MPI_Comm comm, const std::function<void(const Callback&)>& around,
                     MPI_Datatype type = MPI_DOUBLE, int tag = 0) {
  int size = 0;
  MPI_Type_size(type, &size);
  const int count = large * 8 / size;
  const Values sent = waves();
  Values got(large);
  double error = 0;
  if (rank() == 0) {
    around([&] { MPI_Send(sent.data(), count, type, 1, tag, comm); });
    MPI_Recv(&error, 1, MPI_DOUBLE, 1, tag, comm, MPI_STATUS_IGNORE);
    return error;
  }
  MPI_Recv(got.data(), count, type, 0, tag, comm, MPI_STATUS_IGNORE);
  for (int i = 0; i < large; ++i) error = std::max(error, std::abs(got[i] - sent[i]));
  MPI_Send(&error, 1, MPI_DOUBLE, 0, tag, comm);
  return error;
}

bool is_near_bound(double error, double bound) { return error > bound / 10 && error <= bound; }

const auto from_here = [](const Callback& send) { send(); };

TEST_CASE("A send has the bound of the first site among its callers", "[pair]") {
  const Link link(near_sends + site(outer, "abs_error = 1e-6") + site(inner));
  for (int repetition = 0; repetition < 2; ++repetition) {
    REQUIRE(error_of_send(link, from_here) == 0);
    REQUIRE(is_near_bound(error_of_send(link, inner_site), 1e-3));
    const auto both = [](const Callback& send) { outer_site([&] { inner_site(send); }); };
    REQUIRE(is_near_bound(error_of_send(link, both), 1e-6));
    const auto too_deep = [](const Callback& send) {
      inner_site([&] { beneath_frames(16, send); });
    };
    REQUIRE(error_of_send(link, too_deep) == 0);
  }
}

TEST_CASE("A site can keep its rule's bound from a send", "[pair]") {
  const Link link(near_sends + "\nabs_error = 1e-3" + site(inner, "abs_error = 0"));
  REQUIRE(is_near_bound(error_of_send(link, from_here), 1e-3));
  REQUIRE(error_of_send(link, inner_site) == 0);
}

TEST_CASE("Sends from another build than a site's are lossless, whatever the rule", "[pair]") {
  const Link link(near_sends + "\nabs_error = 1e-3" + site("sends-*@abcd+0x10", "abs_error = 0"));
  REQUIRE(error_of_send(link, from_here) == 0);
}

TEST_CASE("A persistent send has the site of its init", "[pair]") {
  const Link link(near_sends + site(inner));
  const Values sent = waves();
  for (const bool made_at_site : {true, false}) {
    MPI_Request request = MPI_REQUEST_NULL;
    const Callback init = [&] {
      MPI_Send_init(sent.data(), large, MPI_DOUBLE, 1, 0, link, &request);
    };
    const Callback start = [&] { MPI_Start(&request); };
    if (rank() == 0) {
      made_at_site ? inner_site(init) : init();
      made_at_site ? start() : inner_site(start);
      // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker)
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Request_free(&request);
    } else {
      Values got(large);
      MPI_Recv(got.data(), large, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
      REQUIRE((got != sent) == made_at_site);
    }
  }
}

TEST_CASE("Threads have their own sites", "[threads]") {
  const Link link(near_sends + site(inner));
  int wrong = 0;
  std::thread other([&] {
    for (int i = 0; i < 20; ++i)
      wrong += error_of_send(link, from_here, MPI_DOUBLE, 1) == 0 ? 0 : 1;
  });
  int rounded = 0;
  for (int i = 0; i < 20; ++i) rounded += error_of_send(link, inner_site) > 0 ? 1 : 0;
  other.join();
  REQUIRE(wrong == 0);
  REQUIRE(rounded == 20);
}

TEST_CASE("Sites follow plugins that take turns at one address", "[pair]") {
  // All have the same code and no build id. The last has no name for its inner function.
  const Link link(near_sends + site("libcaller-*:rounded"));
  for (const std::string name : {"rounded", "precise", "rounded", "stripped"}) {
    CAPTURE(name);
    void* const plugin = dlopen((CALLER_FOLDER "/libcaller-" + name + ".so").c_str(), RTLD_NOW);
    REQUIRE(plugin != nullptr);
    const auto call_back =
        reinterpret_cast<void (*)(void (*)(void*), const void*)>(dlsym(plugin, "call_back"));
    const double error = error_of_send(link, [&](const Callback& send) {
      call_back([](void* action) { (*static_cast<const Callback*>(action))(); }, &send);
    });
    REQUIRE((error > 0) == (name == "rounded"));
    dlclose(plugin);
  }
}

TEST_CASE("A bound applies to bytes only with bytes_as", "[pair]") {
  const Link link(near_sends + "\nabs_error = 1e-3" + site(inner, "bytes_as = 'double'") +
                  site(outer, "bytes_as = 'float'"));
  MPI_Datatype record = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(40, MPI_BYTE, &record);
  MPI_Type_commit(&record);
  for (MPI_Datatype type : {MPI_BYTE, MPI_CHAR, MPI_PACKED, record}) {
    REQUIRE(is_near_bound(error_of_send(link, inner_site, type), 1e-3));
    REQUIRE(error_of_send(link, from_here, type) == 0);
    REQUIRE(error_of_send(link, outer_site, type) == 0);
  }
  for (MPI_Datatype type : {MPI_INT8_T, MPI_INT64_T})
    REQUIRE(error_of_send(link, inner_site, type) == 0);
  MPI_Type_free(&record);
}

TEST_CASE("An odd tail arrives exactly, and so do bytes with anything but reals", "[pair]") {
  const Link link(near_sends + site(inner, "abs_error = 1e-3\nbytes_as = 'double'"));
  // Longer than one chunk of a frame.
  const Values reals = waves(40'000);
  const auto bytes = std::as_bytes(std::span(reals));
  const auto exchange = [&](const std::vector<std::byte>& sent) {
    std::vector<std::byte> got(sent.size());
    inner_site([&] {
      MPI_Sendrecv(sent.data(), int(sent.size()), MPI_BYTE, 1 - rank(), 0, got.data(),
                   int(got.size()), MPI_BYTE, 1 - rank(), 0, link, MPI_STATUS_IGNORE);
    });
    return got;
  };
  const std::vector<std::byte> with_tail(bytes.begin(), bytes.end() - 3);
  const std::vector<std::byte> got = exchange(with_tail);
  REQUIRE(bool(got != with_tail));
  REQUIRE(std::equal(got.end() - 5, got.end(), with_tail.end() - 5));

  std::vector<std::byte> with_header(bytes.begin(), bytes.end());
  const std::array<std::int32_t, 2> header{17, 4};
  std::memcpy(&with_header[300'000], header.data(), sizeof header);
  REQUIRE(bool(exchange(with_header) == with_header));
  const std::vector<std::byte> out_of_line(bytes.begin() + 4, bytes.end());
  REQUIRE(bool(exchange(out_of_line) == out_of_line));
}

}  // namespace
}  // namespace venturi::test
