// An array of a datatype's constructor, in whichever width MPI returned it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace venturi {

/// A view. It does not own the numbers.
class ContentsArray {
 public:
  ContentsArray() = default;
  template <class Integer>
  explicit ContentsArray(const std::vector<Integer>& all)
      : data_(reinterpret_cast<const char*>(all.data())),
        size_(all.size()),
        width_(sizeof(Integer)) {
    static_assert(sizeof(Integer) == 4 || sizeof(Integer) == 8);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_ * width_}; }

  std::int64_t operator[](std::size_t index) const {
    return width_ == 4 ? load<std::int32_t>(index) : load<std::int64_t>(index);
  }

  /// Removes the first `count` from this view, and returns them.
  ContentsArray take(std::size_t count) {
    ContentsArray first = *this;
    first.size_ = count;
    data_ += count * width_;
    size_ -= count;
    return first;
  }

 private:
  template <class Integer>
  [[nodiscard]] Integer load(std::size_t index) const {
    Integer value = 0;
    std::memcpy(&value, data_ + index * sizeof value, sizeof value);
    return value;
  }

  const char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t width_ = 4;
};

}  // namespace venturi
