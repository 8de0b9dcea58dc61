#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

namespace cudnncheck {

inline constexpr int64_t hugeSize = std::numeric_limits<int64_t>::max();

/// Sizes come from the program and may be garbage, so arithmetic on them saturates.
inline int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? hugeSize : product;
}
inline int64_t plus(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? hugeSize : sum;
}

/// One number for each dimension, stored in place. What exceeds the capacity is dropped.
class Dims {
 public:
  static constexpr size_t capacity = 8;
  using value_type = int64_t;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span<const int64_t>(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) append(value);
  }
  static Dims filled(size_t count, int64_t value) {
    Dims dims;
    while (dims.size() < std::min(count, capacity)) dims.append(value);
    return dims;
  }

  void append(int64_t value) {
    if (size_ < capacity) values_[size_++] = value;
  }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] const int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const int64_t* end() const { return values_.data() + size_; }
  /// 0 beyond the last dimension.
  int64_t operator[](size_t index) const { return index < size_ ? values_[index] : 0; }
  void set(size_t index, int64_t value) {
    if (index < size_) values_[index] = value;
  }
  [[nodiscard]] int64_t product() const {
    int64_t product = 1;
    for (const int64_t value : *this) product = times(product, value);
    return product;
  }
  bool operator==(const Dims&) const = default;

 private:
  std::array<int64_t, capacity> values_{};
  size_t size_ = 0;
};

}  // namespace cudnncheck
