// A program that MPI_THREAD_MULTIPLE would break: its error handler calls MPI, which MPICH then
// forbids, and it makes a window, which Open MPI's osc pt2pt then refuses. It is a program of its
// own, since the library goes by the functions that a program imports.
#include <cstdlib>
#include <string_view>

#include "shim/control.h"
#include "test/nonblocking/require.h"
#include "test/nonblocking/sum.h"

namespace venturi::test {
namespace {

int handled = 0;

void look_for_messages(MPI_Comm* comm, int* /*error*/, ...) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, *comm, &found, MPI_STATUS_IGNORE);
  ++handled;
}

void call_mpi_from_handler() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(look_for_messages, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  constexpr int no_such_rank = 99;
  MPI_Send(nullptr, 0, MPI_INT, no_such_rank, 0, MPI_COMM_WORLD);
  require(handled == 1, "the error handler");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

void put_through_window() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  // MPICH 4.0 misplaces a window whose size is no multiple of 16.
  MPI_Win_allocate(16, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&own),
                   &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  require(*own == 1 - rank, "the window");
  MPI_Win_free(&window);
}

bool can_have_threads() {
#ifdef OPEN_MPI
  const char* const components = std::getenv("OMPI_MCA_osc");
  return OMPI_MAJOR_VERSION > 4 ||
         (components != nullptr && std::string_view(components) == "^ucx,pt2pt");
#else
  return false;
#endif
}

}  // namespace
}  // namespace venturi::test

int main(int argc, char** argv) {
  using namespace venturi::test;
  MPI_Init(&argc, &argv);
  const venturi::Control* const control = venturi::find_control();
  require(control != nullptr, "the library");
  Sum sum(MPI_COMM_WORLD, 1);
  MPI_Request request = sum.start();
  call_mpi_from_handler();
  put_through_window();
  wait_for(request);
  require(sum.is_right(), "the sum");
  require(control->traffic().accelerated_calls == (can_have_threads() ? 1 : 0), "the route");
  MPI_Finalize();
}
