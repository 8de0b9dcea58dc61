#include "worker/fix_search/search.h"

#include <fmt/format.h>

namespace cudnncheck {
namespace {

bool hasTime(const Search& search, Remedy& remedy) {
  return remedy.complete = std::chrono::steady_clock::now() < search.deadline;
}

bool tryInTurn(const Search& search, bool keepsResult, Remedy& remedy) {
  for (const Candidate& candidate : combinationsOf(search.changes, search.mostTogether, keepsResult)) {
    if (!hasTime(search, remedy)) return false;
    ++remedy.tried;
    if (!search.dryRun(candidate, remedy)) continue;
    for (const Change& change : candidate) remedy.changes.push_back(change.text);
    return true;
  }
  return false;
}

std::string howToKeepWithin(const SizeAxis& axis, int64_t limit) {
  using enum SizeAxis::Kind;
  const int64_t parts = (axis.size + limit - 1) / limit;
  if (axis.kind == Batch || axis.kind == Heads)
    return fmt::format("split {} into {} calls, with at most {} in each",
                       axis.kind == Batch ? "the batch" : "the heads", parts, limit);
  if (axis.kind == Spatial) return fmt::format("split {} into {} or more tiles of at most {}", axis.name, parts, limit);
  return fmt::format("make {} at most {}{}", axis.name, limit,
                     axis.kind == HeadSize ? "" : ", or split the work along it and combine the results");
}

/// Nothing if a smaller size along this axis does not help.
std::optional<Remedy> findLimit(const Search& search, const SizeAxis& axis, Remedy& remedy) {
  Remedy largest = remedy;
  const auto isAccepted = [&](int64_t size) {
    return ++remedy.tried, search.dryRun({{Change::Size, {}, axis.editsFor(size)}}, largest);
  };
  Bisection sizes(axis.size);
  for (auto size = sizes.next(); size && hasTime(search, remedy); size = sizes.next()) {
    const bool isFirst = sizes.largestAccepted() == 0;
    sizes.note(*size, isAccepted(*size));
    // A new size also packs the tensors, which may be all that was needed.
    if (isFirst && sizes.largestAccepted() != 0 && isAccepted(axis.size)) return std::nullopt;
  }
  const int64_t limit = sizes.largestAccepted();
  if (limit == 0) return std::nullopt;
  largest.limit = sizes.next() ? fmt::format("It is a matter of size: {} is {}. cuDNN accepts {}, and refuses {}.",
                                             axis.name, axis.size, limit, sizes.smallestRefused())
                               : fmt::format("It is a matter of size: {} is {}, and this cuDNN's limit here is {}.",
                                             axis.name, axis.size, limit);
  largest.changes = {howToKeepWithin(axis, limit)};
  return largest;
}

}  // namespace

void findRemedy(const Search& search, Remedy& remedy) {
  remedy.kinds = kindsOf(search.changes);
  std::vector<SizeAxis> axes = search.axes;
  std::erase_if(axes, [](const SizeAxis& axis) { return axis.size < Bisection::leastWorthTrying; });
  if (!axes.empty()) remedy.kinds.emplace_back("size");
  // Of sizes that count together, as in a limit on all elements, the batch is the easiest to split.
  std::ranges::stable_sort(axes, {}, &SizeAxis::kind);
  std::optional<Remedy> smaller;
  for (const SizeAxis& axis : axes)
    if (!smaller) smaller = findLimit(search, axis, remedy);
  if (smaller) remedy.limit = smaller->limit;

  if (tryInTurn(search, true, remedy)) return;
  if (!smaller) return void(tryInTurn(search, false, remedy));
  smaller->tried = remedy.tried;
  remedy = std::move(*smaller);
}

}  // namespace cudnncheck
