// A map of fixed size that can travel as bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

namespace venturi {

/// Keeps the `capacity` lowest keys and folds the values of all others into one, so that its
/// content does not depend on the order of merging. A Value has `merge`.
template <class Key, class Value, std::size_t capacity>
class BoundedTable {
 public:
  Value& operator[](const Key& key) {
    const auto at =
        std::size_t(std::lower_bound(keys_.data(), keys_.data() + size_, key) - keys_.data());
    if (at == capacity) return rest_;
    if (at == size_ || keys_[at] != key) {
      if (size_ == capacity) rest_.merge(values_[--size_]);
      std::copy_backward(&keys_[at], &keys_[size_], keys_.data() + size_ + 1);
      std::copy_backward(&values_[at], &values_[size_], values_.data() + size_ + 1);
      keys_[at] = key;
      values_[at] = {};
      ++size_;
    }
    return values_[at];
  }

  void merge(const BoundedTable& other) {
    other.for_each([this](const Key& key, const Value& value) { (*this)[key].merge(value); });
    rest_.merge(other.rest_);
  }

  /// In the order of the keys.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < size_; ++i) visit(keys_[i], values_[i]);
  }

  /// Null if the key has no place of its own.
  [[nodiscard]] const Value* find(const Key& key) const {
    const auto at = std::size_t(std::find(keys_.data(), keys_.data() + size_, key) - keys_.data());
    return at == size_ ? nullptr : &values_[at];
  }

  [[nodiscard]] const Value& rest() const { return rest_; }

 private:
  std::size_t size_ = 0;
  std::array<Key, capacity> keys_{};
  std::array<Value, capacity> values_{};
  Value rest_{};
};

}  // namespace venturi
