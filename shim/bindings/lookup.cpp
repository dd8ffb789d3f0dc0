// The one symbol that a back end exports, through which the loader finds all the others.
#include <string_view>

#include "shim/bindings/address.h"
#include "shim/bindings/attribute_callbacks.h"
#include "shim/bindings/c.h"
#include "shim/bindings/fortran.h"
#include "shim/bindings/lifecycle.h"
#include "shim/bindings/nonblocking.h"
#include "shim/bindings/point_to_point_setup.h"
#include "shim/comm/communicator.h"

namespace venturi {
namespace {

template <Collective collective>
void* find_form(std::string_view suffix) {
#if MPI_VERSION >= 4
  if (suffix == "_c") return address(CBinding<collective, Native<collective>::large>::call);
#endif
  return suffix.empty() ? address(CBinding<collective, Native<collective>::plain>::call) : nullptr;
}

void* find_c_entry(std::string_view name) {
  const std::string_view plain = name.substr(0, name.size() - (name.ends_with("_c") ? 2 : 0));
#define VENTURI_FIND(lower, Name, ...) \
  if (plain == "MPI_" #Name) return find_form<Collective::lower>(name.substr(plain.size()));
  VENTURI_COLLECTIVES(VENTURI_FIND)
#undef VENTURI_FIND
  return nullptr;
}

int free_communicator(int (*next)(MPI_Comm*), MPI_Comm* comm) {
  if (Runtime::running() == nullptr || comm == nullptr || *comm == MPI_COMM_NULL) return next(comm);
  return guarded(*comm, [&] {
    const Communicator::BeingFreed still_known(*comm);
    check_raised(delete_attributes_before_free(*comm));
    return next(comm);
  });
}

}  // namespace
}  // namespace venturi

extern "C" [[gnu::visibility("default")]] void* venturi_backend(const char* symbol) {
  const std::string_view name = symbol;
  if (name == "control") return const_cast<venturi::Control*>(&venturi::control());
  if (name == "free_communicator") return venturi::address(venturi::free_communicator);
  if (name == "note_session") return venturi::address(venturi::p2p::stop_sending_frames);
  if (name == "start") return venturi::address(venturi::start_backend);
  if (void* entry = venturi::find_nonblocking_entry(name)) return entry;
  return name.starts_with("MPI_") ? venturi::find_c_entry(name) : venturi::find_fortran_entry(name);
}
