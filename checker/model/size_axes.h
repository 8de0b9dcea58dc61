// The sizes of a call or a graph that can be changed, each in all the tensors that share it.
#pragma once

#include "checker/model/call.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

struct SizeAxis {
  enum class Kind : uint8_t { Batch, Channels, Spatial, Heads, Length, HeadSize, OfMatrix, Other };

  /// A dimension of one tensor. That of a strided window's output moves by one for each `step` of the size.
  struct Member {
    std::string argument;
    size_t dimension;
    int64_t size, step = 1;
    bool isInnermost = false;
  };

  Kind kind;
  std::string name;  // "the batch"
  int64_t size;
  std::vector<Member> members;

  [[nodiscard]] std::vector<Edit> editsFor(int64_t newSize) const;
};

/// Sizes of 1 are left out, since they stand for broadcasting. Equal sizes of one kind count as one.
std::vector<SizeAxis> sizeAxesOf(const Call& call);
std::vector<SizeAxis> sizeAxesOf(const Graph& graph);

/// What is known of the sizes that cuDNN accepts along one axis, and which to try next.
class Bisection {
 public:
  /// Smaller sizes are refused for other reasons than a limit.
  static constexpr int64_t leastWorthTrying = 65;

  explicit Bisection(int64_t refused) : given_(refused), refused_(refused) {}

  /// Nothing once the limit is known, or it is clear that the size is not the cause.
  [[nodiscard]] std::optional<int64_t> next() const;
  void note(int64_t size, bool isAccepted);

  /// 0 if none was.
  [[nodiscard]] int64_t largestAccepted() const { return accepted_; }
  [[nodiscard]] int64_t smallestRefused() const { return refused_; }

 private:
  int64_t given_, accepted_ = 0, refused_;
  bool isUnrelated_ = false;
};

}  // namespace cudnncheck
