#include "shim/datatype/datatype.h"

#include <list>

#include "shim/datatype/cache.h"
#include "shim/datatype/constructors.h"
#include "shim/errors.h"
#include "shim/implementation.h"

namespace venturi {
namespace {

/// Open MPI returns a full copy of each type from which another was made. Nothing that is kept with
/// a copy would be found again, and it is as large as the original.
bool members_are_copies() { return is_open_mpi(); }

Datatype decode_predefined(MPI_Datatype type, const Predefined& predefined) {
  if (type != MPI_SHORT_INT) {
    return {.layout = {.bytes = predefined.size},
            .extent = predefined.extent,
            .element = predefined.element,
            .untyped = type == MPI_BYTE || type == MPI_CHAR || type == MPI_PACKED ||
                       type == MPI_CHARACTER};
  }
  // The only one with a gap inside.
  TypeMap map;
  map.append(0, 1, 0, {.bytes = sizeof(short)});
  map.append(predefined.extent - static_cast<std::int64_t>(sizeof(int)), 1, 0,
             {.bytes = sizeof(int)});
  return {std::move(map).share(), predefined.extent};
}

std::uint64_t size_of(MPI_Datatype type) {
  MPI_Count size = 0;
  check_raised(PMPI_Type_size_x(type, &size));
  return size;
}

/// Nothing if its members must be decoded first.
std::optional<Datatype> decode_at_once(MPI_Datatype type) {
  if (const Predefined* known = find_predefined(type)) return decode_predefined(type, *known);
  if (auto cached = find_cached_datatype(type)) return cached;
  if (size_of(type) == 0) return Datatype{.extent = type_extent(type)};
  if (Envelope(type).predefined()) return decode_predefined(type, describe_predefined(type));
  return std::nullopt;
}

/// A derived type that waits for its members to be decoded, one after the other.
class PartialType {
 public:
  explicit PartialType(MPI_Datatype type) : PartialType(type, Envelope(type)) {}

  [[nodiscard]] MPI_Datatype handle() const { return handle_; }

  /// Null when it has them all.
  MPI_Datatype next_member() {
    while (is_struct() && next_ < lengths_.size() && lengths_[next_] == 0) ++next_;
    return next_ < contents_.types().size() ? contents_.types()[next_] : MPI_DATATYPE_NULL;
  }

  void release_member() { contents_.release_type(next_); }

  void add_member(const Datatype& member, MapPool& pool) {
    if (!is_struct()) {
      result_.element = member.element;
      result_.mixed = member.mixed;
      result_.untyped = member.untyped;
      result_.layout = layout_of(combiner_, contents_, member, pool);
    } else if (member.layout.bytes != 0) {
      if (members_.size() == 0) result_.element = member.element;
      result_.mixed = result_.mixed || member.mixed || member.element != result_.element;
      result_.untyped = member.untyped && (members_.size() == 0 || result_.untyped);
      result_.element = common_element(result_.element, member.element);
      members_.append(offsets_[next_], lengths_[next_], member.extent, member.layout);
    }
    ++next_;
  }

  Datatype finish(MapPool& pool) {
    if (is_struct()) result_.layout = pool.share(std::move(members_));
    // A wrong map would move wrong bytes in silence.
    if (result_.layout.bytes != size_) throw MpiError(MPI_ERR_TYPE);
    return std::move(result_);
  }

 private:
  PartialType(MPI_Datatype type, const Envelope& envelope)
      : handle_(type),
        combiner_(envelope.combiner),
        size_(size_of(type)),
        contents_(type, envelope),
        result_{.extent = type_extent(type)} {
    if (!is_struct()) return;
    const std::int64_t count = contents_.next();
    lengths_ = contents_.next(count);
    offsets_ = contents_.next(count);
  }

  [[nodiscard]] bool is_struct() const { return combiner_ == MPI_COMBINER_STRUCT; }

  MPI_Datatype handle_;
  int combiner_;
  std::uint64_t size_;
  Contents contents_;
  Datatype result_;
  std::size_t next_ = 0;
  // Only for a struct.
  ContentsArray lengths_;
  ContentsArray offsets_;
  TypeMap members_;
};

/// Depth first, but with its stack on the heap, since types may nest to any depth.
Datatype decode_derived(MPI_Datatype type) {
  MapPool pool;
  std::list<PartialType> stack;
  stack.emplace_back(type);
  for (;;) {
    PartialType& top = stack.back();
    MPI_Datatype member = top.next_member();
    if (member == MPI_DATATYPE_NULL) {
      Datatype decoded = top.finish(pool);
      if (stack.size() == 1 || !members_are_copies()) cache_datatype(top.handle(), decoded);
      stack.pop_back();
      if (stack.empty()) return decoded;
      stack.back().add_member(decoded, pool);
    } else if (const auto decoded = decode_at_once(member)) {
      top.add_member(*decoded, pool);
    } else {
      stack.emplace_back(member);
      if (members_are_copies()) top.release_member();
    }
  }
}

}  // namespace

Element common_element(Element a, Element b) {
  const auto real_part = [](Element e) {
    return e == Element::c32 ? Element::f32 : e == Element::c64 ? Element::f64 : e;
  };
  if (a == b) return a;
  return real_part(a) == real_part(b) ? real_part(a) : Element::bytes;
}

Datatype decode_datatype(MPI_Datatype type) {
  std::optional<Datatype> decoded = decode_at_once(type);
  return decoded ? std::move(*decoded) : decode_derived(type);
}

}  // namespace venturi
