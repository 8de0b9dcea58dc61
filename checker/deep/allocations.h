// The life of device allocations, and which of their bytes hold nothing yet.
#pragma once

#include <map>

#include "checker/deep/event.h"

namespace cudnncheck {

/// Bytes that hold no value.
struct Gap {
  uint64_t end = 0;
  Site junkFrom = 0;  // the search for an algorithm that left them so, if one did
  Site passedBy = 0;  // the CTC loss that wrote around them, if one did
};

struct Allocation {
  uint64_t start = 0;
  int64_t bytes = 0;
  uint64_t serial = 0;
  Site allocatedAt = 0;
  std::optional<Site> freedAt;
};

class Allocations {
 public:
  void allocate(uint64_t start, int64_t bytes, Site site);
  void free(uint64_t start, Site site);
  /// For memory that appears where an allocation was, and whose contents are not followed.
  void forget(uint64_t start, int64_t bytes);
  /// Live or freed.
  [[nodiscard]] const Allocation* find(uint64_t address) const;
  [[nodiscard]] std::vector<Allocation> living() const;

  void write(uint64_t start, int64_t bytes);
  /// Of an output in which `call` leaves these parts alone, each a start and a length.
  void writeAround(uint64_t start, int64_t bytes, std::span<const std::pair<uint64_t, int64_t>> parts, Site call);
  void copy(uint64_t target, uint64_t source, int64_t bytes);
  void fillWithJunk(uint64_t start, int64_t bytes, Site search);
  void writeAnywhere() { gaps_.clear(); }
  /// Those that meet the range, cut down to it, by their starts.
  [[nodiscard]] std::map<uint64_t, Gap> gapsIn(uint64_t start, int64_t bytes) const;

 private:
  std::map<uint64_t, Allocation> allocations_;
  std::map<uint64_t, Gap> gaps_;
  uint64_t lastSerial_ = 0;
  size_t sweepAt_ = 0;
};

}  // namespace cudnncheck
