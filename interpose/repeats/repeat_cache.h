// A training loop makes the very same calls in every step. If all that the checks can read is as it was in a call that
// drew nothing, they would draw nothing again, so only that call's effects are applied. This holds no check of its own,
// and spares a framework's cold caches the making of a Call. Each thread has one.
#pragma once

#include "checker/pipeline.h"
#include "interpose/facts/driver.h"
#include "interpose/recording/recorder.h"
#include "interpose/repeats/call_key.h"
#include "interpose/repeats/predicting_table.h"

namespace cudnncheck {

namespace verify {
struct BoundCall;
}
struct ProfiledCall;

/// What the options verify and profile have made of a call, which holds for its repeats too.
struct Attachments {
  std::shared_ptr<const verify::BoundCall> verified;
  std::shared_ptr<const ProfiledCall> profiled;
};

class RepeatCache {
 public:
  struct Options {
    size_t capacity;
    bool listsCalls;     // for an HTML report
    bool watchesDevice;  // the option deep
    bool hasAttachments;
  };

  RepeatCache(Pipeline& pipeline, Recorder& recorder, uint32_t thread, Options options);

  /// Before forwarding. True if the call is a repeat, and has been entered as one. `seed` stands for its library.
  bool enter(const KeyLayout& layout, const Function& function, const Word* arguments, Site site, uint64_t seed);

  /// Once it has returned. False if it has ended in another way, and so must go through the pipeline after all.
  bool leave(const KeyLayout& layout, const Word* arguments, Site site, Word result);
  /// The number that such a call already has in the log and the trace.
  [[nodiscard]] uint64_t callNumber() const { return callNumber_; }

  /// Before and after the pipeline, for a call that `enter` did not take.
  static void beginLearning() { History::takeReads(); }
  void learn(const KeyLayout& layout, const CheckedCall& checked, const Attachments& attachments);
  /// What was given to `learn` with the call that the entered one repeats.
  [[nodiscard]] const Attachments& attachments() const { return entered_->details->attachments; }

 private:
  static constexpr int memoryHashBits = 48;

  enum class Effect : uint8_t { None, Create, Change, ChangeAndPlace, Destroy };

  /// What most repeats need not look at.
  struct alignas(64) Details {
    Attachments attachments;
    CallOverview::Listing listing;
    size_t entryWords = 0;
    std::vector<uint64_t> records;  // of its entry, and then of its return
    std::shared_ptr<Verdict> verdict;
  };

  struct alignas(64) Repeat {
    uint64_t key = 0;
    uint64_t outcome = 0;  // a hash of the result and the answers
    union {                // a call has an effect on an object, or buffers
      ValueId nextValue = 0;
      uint64_t located;  // a bit for each argument that is device data, or for each address of a variant pack
    };
    uint64_t memory : memoryHashBits = 0;  // a hash of what the driver and the framework said
    uint64_t foundAt : 16 = 0;
    uint64_t historyParts = 0;
    Occupancy* handle = nullptr;
    std::unique_ptr<Details> details;
    uint32_t historyRevisions = 0;
    uint32_t pointers : 6 = 0, exactPointers : 6 = 0, tensorPointers : 5 = 0;
    uint32_t target : 6 = 0, kind : 5 = 0;  // of the object that the effect is on
    Effect effect : 3 = Effect::None;
    uint32_t runsLoadedPlan : 1 = 0;

    /// Not by `memory`, which could not be read until the write to `foundAt` beside it had reached the cache.
    [[nodiscard]] bool hasBuffers() const { return located != 0 && effect == Effect::None; }
  };

  /// So that a trace has the threads' calls in the order in which they were checked.
  std::unique_lock<Mutex> lockIfRecording() { return isRecording_ ? recorder_.lock() : std::unique_lock<Mutex>(); }
  void prefetchDetails();
  [[nodiscard]] bool isMemoryUnchanged(const Repeat& repeat, const KeyLayout& layout, const Word* arguments,
                                       Site site) const;
  [[nodiscard]] static bool learnMemory(const Call& call, Repeat& repeat);
  [[nodiscard]] bool learnValueOperands(const Call& call);
  [[nodiscard]] bool occupy(const Repeat& repeat, const KeyLayout& layout, const Function& function, Site site);
  void applyEffect(const Repeat& repeat, const KeyLayout& layout, const Word* arguments, Site site);
  [[nodiscard]] static bool learnEffect(const CheckedCall& checked, Repeat& repeat);
  [[nodiscard]] bool isWorthLearning(const CheckedCall& checked) const;

  PredictingTable<Repeat> repeats_;
  const Repeat* entered_ = nullptr;
  Occupancy* enteredPlan_ = nullptr;
  Checker& checker_;
  const Driver* driver_ = nullptr;
  uint32_t thread_;
  int32_t device_ = -1;
  bool isRecording_, readsDetails_;
  Options options_;
  uint64_t callNumber_ = 0;
  CallKey key_;
  Pipeline& pipeline_;
  Recorder& recorder_;
  compact::Encoder encoder_;
};

}  // namespace cudnncheck
