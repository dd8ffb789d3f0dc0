// Frees a datatype while a call uses it, so that MPI calls its attribute's delete callback from
// whichever thread advances that call. The library goes by the functions that a program imports.
#include <atomic>
#include <thread>

#include "test/nonblocking/require.h"
#include "test/nonblocking/sum.h"

namespace {

const std::thread::id main_thread = std::this_thread::get_id();
std::atomic<int> deleted_on_main_thread = 0;

int note_delete(MPI_Datatype /*type*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  if (std::this_thread::get_id() == main_thread) ++deleted_on_main_thread;
  return MPI_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace venturi::test;
  MPI_Init(&argc, &argv);
  int key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, note_delete, &key, nullptr);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Type_set_attr(type, key, nullptr);

  std::vector<int> values(3);
  Sum sum(MPI_COMM_WORLD, 1);
  std::vector<MPI_Request> requests(2);
  // By this name it is native, whatever its size.
  PMPI_Ibcast(values.data(), 1, type, 0, MPI_COMM_WORLD, requests.data());
  MPI_Type_free(&type);
  requests[1] = sum.start();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  wait_for(requests);
  require(sum.is_right(), "the sum");
  require(deleted_on_main_thread == 1, "the callback's thread");
  MPI_Finalize();
}
