#include "checker/deep/allocations.h"

namespace cudnncheck {
namespace {

constexpr size_t mostFreedAllocations = 16384, mostGaps = 65536;

uint64_t endOf(uint64_t start, int64_t bytes) {
  return start + std::min(static_cast<uint64_t>(std::max<int64_t>(bytes, 0)), UINT64_MAX - start);
}

}  // namespace

void Allocations::forget(uint64_t start, int64_t bytes) {
  if (const Allocation* around = find(start)) allocations_.erase(around->start);
  allocations_.erase(allocations_.lower_bound(start), allocations_.lower_bound(endOf(start, bytes)));
  write(start, bytes);
}

void Allocations::allocate(uint64_t start, int64_t bytes, Site site) {
  if (bytes <= 0) return;
  forget(start, bytes);
  if (allocations_.size() >= sweepAt_) {
    std::erase_if(allocations_, [](const auto& entry) { return entry.second.freedAt.has_value(); });
    sweepAt_ = allocations_.size() + mostFreedAllocations;
  }
  allocations_[start] = {start, bytes, ++lastSerial_, site};
  gaps_[start] = {endOf(start, bytes)};
}

void Allocations::free(uint64_t start, Site site) {
  const auto found = allocations_.find(start);
  if (found == allocations_.end() || found->second.freedAt) return;
  found->second.freedAt = site;
  write(start, found->second.bytes);
}

const Allocation* Allocations::find(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  const Allocation* last = after == allocations_.begin() ? nullptr : &std::prev(after)->second;
  return last && address < endOf(last->start, last->bytes) ? last : nullptr;
}

std::vector<Allocation> Allocations::living() const {
  std::vector<Allocation> alive;
  for (const auto& [start, allocation] : allocations_)
    if (!allocation.freedAt) alive.push_back(allocation);
  return alive;
}

void Allocations::write(uint64_t start, int64_t bytes) {
  const uint64_t end = endOf(start, bytes);
  auto gap = gaps_.upper_bound(start);
  if (gap != gaps_.begin() && std::prev(gap)->second.end > start) --gap;
  while (start < end && gap != gaps_.end() && gap->first < end) {
    const auto [begin, whole] = *gap;
    gap = gaps_.erase(gap);
    if (begin < start) gaps_[begin] = {start, whole.junkFrom, whole.passedBy};
    if (whole.end > end) gaps_[end] = whole;
  }
  if (gaps_.size() > mostGaps) gaps_.clear();
}

std::map<uint64_t, Gap> Allocations::gapsIn(uint64_t start, int64_t bytes) const {
  std::map<uint64_t, Gap> found;
  const uint64_t end = endOf(start, bytes);
  auto gap = gaps_.upper_bound(start);
  if (gap != gaps_.begin() && std::prev(gap)->second.end > start) --gap;
  for (; start < end && gap != gaps_.end() && gap->first < end; ++gap)
    found[std::max(gap->first, start)] = {std::min(gap->second.end, end), gap->second.junkFrom, gap->second.passedBy};
  return found;
}

void Allocations::writeAround(uint64_t start, int64_t bytes, std::span<const std::pair<uint64_t, int64_t>> parts,
                              Site call) {
  std::map<uint64_t, Gap> left;
  for (const auto& [first, length] : parts) left.merge(gapsIn(first, length));
  write(start, bytes);
  for (const auto& [first, gap] : left) gaps_[first] = {gap.end, 0, call};
}

void Allocations::copy(uint64_t target, uint64_t source, int64_t bytes) {
  const auto carried = source == 0 ? std::map<uint64_t, Gap>() : gapsIn(source, bytes);
  write(target, bytes);
  if (const Allocation* into = find(target); into && !into->freedAt && find(endOf(target, bytes) - 1) == into)
    for (const auto& [start, gap] : carried)
      gaps_[start - source + target] = {gap.end - source + target, gap.junkFrom, gap.passedBy};
}

void Allocations::fillWithJunk(uint64_t start, int64_t bytes, Site search) {
  const Allocation* into = find(start);
  if (!into || into->freedAt || bytes <= 0 || find(endOf(start, bytes) - 1) != into) return;
  write(start, bytes);
  gaps_[start] = {endOf(start, bytes), search};
}

}  // namespace cudnncheck
