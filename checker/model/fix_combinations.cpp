#include "checker/model/fix_candidates.h"

namespace cudnncheck {
namespace {

bool conflict(const Change& a, const Change& b) {
  return a.kind == b.kind || std::any_of(a.edits.begin(), a.edits.end(), [&](const Edit& first) {
           return std::any_of(b.edits.begin(), b.edits.end(), [&](const Edit& second) {
             return first.argument == second.argument && first.setting == second.setting;
           });
         });
}

/// Adds to `chosen` from these changes until it has that many.
void extend(Candidate& chosen, std::span<const Change> changes, size_t count, std::vector<Candidate>& found) {
  if (chosen.size() == count) return found.push_back(chosen);
  for (size_t place = 0; place < changes.size(); ++place) {
    if (std::ranges::any_of(chosen, [&](const Change& other) { return conflict(changes[place], other); })) continue;
    chosen.push_back(changes[place]);
    extend(chosen, changes.first(place), count, found);
    chosen.pop_back();
  }
}

std::string_view nameOf(Change::Kind kind) {
  switch (kind) {
    case Change::Alignment: return "alignment";
    case Change::Algorithm: return "algorithm";
    case Change::Math: return "math type";
    case Change::Precision: return "compute type";
    case Change::Layout: return "layout";
    case Change::Type: return "data type";
    case Change::Padding: return "padding";
    case Change::Fusion: return "fusion";
    default: return "mode";
  }
}

}  // namespace

std::vector<Candidate> combinationsOf(const std::vector<Change>& changes, size_t most, bool keepsResult) {
  std::vector<Candidate> found;
  for (size_t count = 1; count <= most; ++count)
    for (size_t last = 0; last < changes.size(); ++last)
      if (Candidate chosen{changes[last]}; (changes[last].kind < Change::Size) == keepsResult)
        extend(chosen, std::span(changes).first(last), count, found);
  return found;
}

std::vector<std::string> kindsOf(const std::vector<Change>& changes) {
  std::vector<std::string> names;
  for (const Change& change : changes)
    if (std::ranges::find(names, nameOf(change.kind)) == names.end()) names.emplace_back(nameOf(change.kind));
  return names;
}

}  // namespace cudnncheck
