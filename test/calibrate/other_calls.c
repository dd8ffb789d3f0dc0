// Calls that Venturi only times.
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int one = 1, place = 0;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Scan(&one, &place, 1, MPI_INT, MPI_SUM, comm);
  MPI_Barrier(comm);

  MPI_File file;
  int found = 0;
  const MPI_Offset offset = (MPI_Offset)sizeof place * (place - 1);
  MPI_File_open(comm, "places", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, offset, &place, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at_all(file, offset, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Finalize();
  return found == place && place > 0 ? 0 : 1;
}
