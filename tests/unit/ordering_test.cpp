#include "checker/deep/ordering.h"

#include <map>
#include <random>
#include <set>

#include "tests/unit/catch.h"

namespace cudnncheck {
namespace {

/// Keeps, for each piece of work, the set of all that comes before it.
class BruteForce {
 public:
  using Works = std::set<size_t>;

  void create(uint64_t stream, bool blocks) { blocks_[stream] = blocks; }
  /// What new work on the stream would wait for.
  [[nodiscard]] Works ahead(uint64_t stream) const {
    Works all = host_;
    for (size_t work = 0; work < streams_.size(); ++work) {
      const uint64_t other = streams_[work];
      const bool takeTurns =
          blocks_.at(stream) && blocks_.at(other) && (stream == legacyStream || other == legacyStream);
      if (other == stream || takeTurns) all.merge(upTo(work));
    }
    return all;
  }
  size_t enqueue(uint64_t stream, Works also = {}) {
    also.merge(ahead(stream));
    before_.push_back(also);
    streams_.push_back(stream);
    return streams_.size() - 1;
  }
  [[nodiscard]] Works upTo(size_t work) const {
    Works all = before_[work];
    all.insert(work);
    return all;
  }
  void await(Works works) { host_.merge(works); }

 private:
  std::map<uint64_t, bool> blocks_{{legacyStream, true}};
  std::vector<uint64_t> streams_;
  std::vector<Works> before_;
  Works host_;
};

}  // namespace

TEST_CASE("vector clocks agree with keeping every predecessor") {
  size_t ordered = 0, unordered = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO(seed);
    std::mt19937 random(seed);
    Ordering ordering;
    BruteForce brute;
    const std::vector<uint64_t> streams{legacyStream, streamOf(2, 1), 0x100, 0x200, 0x300};
    for (const uint64_t stream : std::span(streams).subspan(1)) {
      const bool blocks = stream == streams[1] || random() % 3 == 0;
      ordering.apply({.kind = EventKind::CreateStream, .stream = stream, .blocks = blocks});
      brute.create(stream, blocks);
    }
    std::map<uint64_t, size_t> recordings;
    std::map<size_t, Moment> moments;
    for (int step = 0; step < 40; ++step) {
      const uint64_t stream = streams[random() % streams.size()], event = 1 + random() % 3, action = random() % 12;
      const auto apply = [&](EventKind kind) { ordering.apply({.kind = kind, .stream = stream, .target = event}); };
      if (action < 2) {
        apply(EventKind::Record);
        recordings[event] = brute.enqueue(stream);
      } else if (action < 4 && recordings.contains(event)) {
        apply(EventKind::Wait);
        brute.enqueue(stream, brute.upTo(recordings[event]));
      } else if (action == 4 && recordings.contains(event)) {
        apply(EventKind::AwaitEvent);
        brute.await(brute.upTo(recordings[event]));
      } else if (action == 5) {
        apply(EventKind::AwaitStream);
        brute.await(brute.ahead(stream));
      } else {
        const Moment now = ordering.enqueue(stream);
        const size_t work = brute.enqueue(stream);
        const BruteForce::Works before = brute.upTo(work);
        for (const auto& [earlier, moment] : moments) {
          REQUIRE(ordering.precedes(moment, now.lane) == before.contains(earlier));
          ++(before.contains(earlier) ? ordered : unordered);
        }
        moments[work] = now;
      }
    }
  }
  CHECK(std::min(ordered, unordered) > 5000);
}

}  // namespace cudnncheck
