// An MPI datatype of plain bytes, put together from places anywhere in memory.
#pragma once

#include <mpi.h>

#include <map>
#include <vector>

#include "shim/datatype/user_buffer.h"

namespace venturi {

class ByteType {
 public:
  ByteType() = default;
  ~ByteType();
  ByteType(const ByteType&) = delete;
  ByteType& operator=(const ByteType&) = delete;

  void append(ConstBytes run);
  /// The buffer's bytes from `position` on. Time and memory grow with the description of its type,
  /// not with its size. False if that type is nested too deeply, and then this is of no more use.
  [[nodiscard]] bool append(const UserBuffer& buffer, std::uint64_t position);

  /// One element at MPI_BOTTOM holds all that was appended. It lives as long as this does.
  MPI_Datatype commit();

 private:
  /// The arguments of MPI_Type_create_struct.
  struct Members {
    void add(MPI_Aint start, std::uint64_t count, MPI_Datatype type, std::int64_t extent);

    std::vector<int> counts;
    std::vector<MPI_Aint> starts;
    std::vector<MPI_Datatype> types;
  };

  bool add_map(Members& members, MPI_Aint base, const TypeMap& map, std::uint64_t position,
               int depth);
  bool add_copies(Members& members, MPI_Aint start, const TypeMap::Piece& piece,
                  std::uint64_t count, std::uint64_t skip, int depth);
  bool add_unit(Members& members, MPI_Aint start, const TypeLayout& unit, std::uint64_t skip,
                int depth);
  MPI_Datatype make_struct(const Members& members);

  Members members_;
  /// One copy of a piece's unit, with the piece's stride for an extent.
  std::map<const TypeMap::Piece*, MPI_Datatype> units_;
  std::vector<MPI_Datatype> made_;
};

}  // namespace venturi
