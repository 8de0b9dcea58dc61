#pragma once

#include <deque>

#include "checker/model/fix_candidates.h"
#include "worker/own_calls/own_call.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// One changed call of the classic API, and the descriptors and host memory made for it.
class OwnClassicCall final : public OwnCall {
 public:
  OwnClassicCall(const Call& original, const Candidate& changes, const OwnGpu& gpu);
  ~OwnClassicCall() override;

  /// Makes the descriptors, and enlarges the spaces that are too small. False if cuDNN refuses.
  bool prepare();
  [[nodiscard]] const Call& call() const { return call_; }
  /// The changes, and the spaces that had to grow.
  void moveTo(Remedy& remedy);

  [[nodiscard]] int64_t bytes() const override;
  bool place(Word base) override;
  bool launch() override { return library_.call(*call_.function, words_.data()) == 0; }
  [[nodiscard]] std::vector<OwnBuffer> buffers() const override;
  [[nodiscard]] int64_t workspaceBytes() const override { return workspaceBytes_; }

 private:
  using Words = std::array<Word, maxParams>;

  template <class T>
  T* hostMemory(size_t count);
  Word hostArray(Values values);
  Word scalar(const Param& param);
  bool set(Word descriptor, const Object& object, Word states);
  bool describe(const Object& object, Word& descriptor);
  bool prepare(const Param& param);
  void enlarge(const Param& size);
  int64_t placeBuffers(Word base);

  const Call& original_;
  OwnedCall call_;
  Callee& library_;
  Word handle_;
  std::vector<Edit> edits_;
  std::vector<std::string> needs_;
  Words words_{};
  int64_t bufferBytes_ = 0, workspaceBytes_ = 0;
  std::deque<std::vector<uint64_t>> host_;
  std::vector<std::pair<const Function*, Word>> made_;
};

}  // namespace cudnncheck
