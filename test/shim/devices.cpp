// GPU buffers, played by pages that only MPI may touch and a stand-in driver.
#include <dlfcn.h>

#include "test/catch.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/pages.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

using SetDeviceMemory = void (*)(void* start, std::size_t bytes);

/// Makes a call whose send or receive buffer is on the device of the job's rank 1.
void check_with_device(const Communicator& comm, SetDeviceMemory set_device_memory,
                       Collective collective, bool send_on_device, Route route,
                       Entry entry = Entry::plain) {
  CAPTURE(name(collective), send_on_device, int(entry));
  constexpr int count = 5000;
  const std::size_t room = std::size_t(count) * std::size_t(comm.size);
  const Pages<double> send(room);
  const Pages<double> receive(room);
  const Buffer input = generate(Data::smooth, Real::f64, send.size_bytes(), std::uint64_t(comm.id));
  std::memcpy(send.data(), input.data(), input.size());
  std::memcpy(receive.data(), input.data(), input.size());
  Buffer expected = input;
  Arguments call{.collective = collective,
                 .send = {send.data(), count, MPI_DOUBLE},
                 .receive = {expected.data(), count, MPI_DOUBLE},
                 .root = send_on_device ? 1 : 0,
                 .comm = comm.handle};
  invoke(call, Entry::native);
  call.receive.buffer = receive.data();

  Bytes device;
  if (set_device_memory != nullptr) {
    device = send_on_device && collective != Collective::bcast ? send.bytes() : receive.bytes();
    set_device_memory(device.data(), device.size());
  }
  {
    const Pretend machine({.device_memory = device});
    const Traffic traffic = traffic_of([&] { invoke(call, entry); });
    REQUIRE(comm.all_equal(traffic.accelerated_calls));
    REQUIRE(traffic.accelerated_calls == (route == Route::accelerated ? 1 : 0));
  }
  if (set_device_memory != nullptr) set_device_memory(nullptr, 0);
  REQUIRE(difference(expected, receive.bytes(), {Real::f64, coarse}) == "");
}

TEST_CASE("Host code never touches a GPU buffer, and ranks agree on the route", "[devices]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator before_driver = everyone();
  check(before_driver, {.bound = coarse});

  SetDeviceMemory set_device_memory = nullptr;
  int unused = 0;
  int* origin = &unused;
  if (world_rank() == 1) {
    void* driver = dlopen(from_meson("TEST_GPU_DRIVER").c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(driver != nullptr);
    set_device_memory = reinterpret_cast<SetDeviceMemory>(dlsym(driver, "set_device_memory"));
    origin = static_cast<int*>(dlsym(driver, "device_memory_origin"));
  }
  const Communicator after_driver = everyone();
  // Level Zero cannot be asked, so any buffer may be a device's.
  const bool level_zero = from_meson("TEST_GPU_DRIVER").find("libze_loader") != std::string::npos;
  const Route with_host_buffers = level_zero ? Route::native : Route::accelerated;
  for (const Collective collective :
       {Collective::bcast, Collective::allreduce, Collective::allgather, Collective::alltoall}) {
    for (const bool send_on_device : {false, true}) {
      check_with_device(before_driver, set_device_memory, collective, send_on_device,
                        Route::accelerated);
      check_with_device(after_driver, set_device_memory, collective, send_on_device, Route::native);
      for (const Entry entry : {Entry::nonblocking, Entry::persistent}) {
        check_with_device(after_driver, set_device_memory, collective, send_on_device,
                          Route::accelerated, entry);
      }
    }
    check(after_driver, {.collective = collective, .bound = coarse, .route = with_host_buffers});
  }
  // Virtual memory, and a pool in the host.
  for (*origin = 1; *origin <= 2; ++*origin) {
    check_with_device(after_driver, set_device_memory, Collective::allreduce, true, Route::native);
    check_with_device(after_driver, set_device_memory, Collective::allreduce, false,
                      Route::accelerated, Entry::nonblocking);
  }
}

}  // namespace
}  // namespace venturi::test
