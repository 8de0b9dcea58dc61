// A call together with everything that it points to.
#pragma once

#include <cstring>

#include "checker/model/call.h"

namespace cudnncheck {

class OwnedCall : public Call {
 public:
  OwnedCall() = default;
  explicit OwnedCall(const Function& row) { begin(row); }
  explicit OwnedCall(const Call& call);
  OwnedCall(const OwnedCall& other) : OwnedCall(static_cast<const Call&>(other)) {}
  OwnedCall(OwnedCall&&) = default;
  OwnedCall& operator=(OwnedCall&&) = default;
  OwnedCall& operator=(const OwnedCall&) = delete;
  ~OwnedCall() = default;

  /// Forgets the last call. Its memory is used again, so that the usual call allocates nothing.
  void begin(const Function& row) {
    if (hasMore_) [[unlikely]]
      letGo();
    next_ = block_.get();
    static_cast<Call&>(*this) = {.function = &row};
    arguments = make<Argument>(row.params.size());
  }

  // What these return lives as long as the call does.

  template <class T>
  std::span<T> make(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(uint64_t));
    const size_t words = (count * sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (static_cast<size_t>(end_ - next_) < words) [[unlikely]]
      grow(words);
    auto* first = reinterpret_cast<T*>(std::exchange(next_, next_ + words));
    std::uninitialized_default_construct_n(first, count);
    return {first, count};
  }

  template <class T>
  std::span<T> copy(std::span<const T> elements) {
    const std::span<T> room = make<T>(elements.size());
    for (size_t index = 0; index < room.size(); ++index) room[index] = elements[index];
    return room;
  }
  Values copy(std::initializer_list<int64_t> values) { return copy(Values(values.begin(), values.size())); }
  Values copy(const std::vector<int64_t>& values) { return copy(Values(values)); }
  std::string_view copy(std::string_view text) { return {copy(std::span<const char>(text)).data(), text.size()}; }

  template <class T>
  const T* hold(std::shared_ptr<T> shared) {
    const T* held = shared.get();
    if (held) held_.push_back(std::move(shared));
    hasMore_ |= held != nullptr;
    return held;
  }

  /// One of a place that it lacks is ignored.
  void add(const PlacedScan& scan);
  /// Keeps the facts of those that it has.
  void resizeOperands(size_t count);

 private:
  void grow(size_t words);
  void letGo();
  void own(Argument& argument);

  uint64_t *next_ = nullptr, *end_ = nullptr;
  std::unique_ptr<uint64_t[]> block_;
  bool hasMore_ = false;  // whether `held_` has anything
  std::vector<std::shared_ptr<const void>> held_;
};

using PastCall = std::shared_ptr<const OwnedCall>;

}  // namespace cudnncheck
