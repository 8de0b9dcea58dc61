#include "reports/compare/comparison_formats.h"

#include "checker/model/describe.h"
#include "reports/html/page_frame.h"
#include "reports/json_values.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

using Group = std::span<const Difference>;

/// Of one kind each. The comparison is sorted.
std::vector<Group> groupsOf(const Comparison& comparison) {
  std::vector<Group> groups;
  for (Group rest = comparison.differences; !rest.empty(); rest = rest.subspan(groups.back().size()))
    groups.emplace_back(rest.begin(), std::ranges::find_if(rest, [&](const Difference& other) {
                          return other.kind != rest.front().kind || other.isRegression != rest.front().isRegression;
                        }));
  return groups;
}

std::string headingOf(Group group) {
  return fmt::format("{}{} ({})", group.front().isRegression ? "regression: " : "", group.front().kind, group.size());
}

std::string verdictOf(const Comparison& comparison) {
  const auto regressions = static_cast<int64_t>(comparison.regressionCount());
  if (comparison.configurations == 0 && comparison.differences.empty()) return "Nothing was compared";
  return fmt::format("{}, {} in {}", counted(regressions, "regression"),
                     counted(std::ssize(comparison.differences) - regressions, "other difference"),
                     counted(static_cast<int64_t>(comparison.configurations), "configuration"));
}

std::vector<std::string> remarksOn(const Comparison& comparison) {
  std::vector<std::string> remarks = comparison.remarks;
  for (const auto& [reason, count] : comparison.notCompared)
    remarks.push_back(
        fmt::format("It did not compare {}: {}.", counted(static_cast<int64_t>(count), "configuration"), reason));
  return remarks;
}

}  // namespace

std::string comparisonText(const Comparison& comparison) {
  constexpr size_t mostRegressions = 50, mostOthers = 3;
  std::string text =
      printable("before: " + comparison.before) + '\n' + printable("after:  " + comparison.after) + "\n\n";
  for (const Group group : groupsOf(comparison)) {
    const size_t shown = std::min(group.size(), group.front().isRegression ? mostRegressions : mostOthers);
    text += headingOf(group) + '\n';
    for (const auto& [kind, isRegression, subject, before, after] : group.first(shown)) {
      text += fmt::format("  {}\n", printable(subject.name));
      for (const std::string& detail :
           kind.starts_with("configuration") ? std::span(subject.details) : std::span<const std::string>())
        text += fmt::format("    {}\n", printable(detail));
      text += fmt::format("    before: {}\n    after:  {}\n", printable(before), printable(after));
    }
    if (shown < group.size()) text += fmt::format("  ({} more in the HTML and JSON reports)\n", group.size() - shown);
    text += '\n';
  }
  for (const std::string& remark : remarksOn(comparison)) text += noticeText(remark);
  return text + noticeText(verdictOf(comparison));
}

std::string comparisonJson(const Comparison& comparison) {
  Json differences = Json::array();
  for (const auto& [kind, isRegression, subject, before, after] : comparison.differences)
    differences.push_back({{"kind", kind},
                           {"regression", isRegression},
                           {"subject", subject.name},
                           {"settings", subject.details},
                           {"before", before},
                           {"after", after}});
  return dump({{"format", 1},
               {"before", comparison.before},
               {"after", comparison.after},
               {"configurations", comparison.configurations},
               {"regressions", comparison.regressionCount()},
               {"differences", differences},
               {"not_compared", comparison.notCompared},
               {"remarks", comparison.remarks}},
              2) +
         '\n';
}

std::string comparisonHtml(const Comparison& comparison) {
  Sections sections;
  for (size_t number = 0; const Group group : groupsOf(comparison)) {
    Markup rows;
    for (const auto& [kind, isRegression, subject, before, after] : group)
      rows += markup("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                     subject.details.empty()
                         ? markup("{}", subject.name)
                         : markup(R"(<details><summary>{}</summary><ul class="values">{}</ul></details>)", subject.name,
                                  listItems(subject.details)),
                     before, after);
    sections.add(
        fmt::format("group-{}", ++number), headingOf(group),
        markup(R"(<table class="differences"><tr><th>What</th><th>Before</th><th>After</th></tr>{}</table>)", rows));
  }
  if (const auto remarks = remarksOn(comparison); !remarks.empty())
    sections.add("remarks", "Remarks", markup("<ul>{}</ul>", listItems(remarks)));
  const char* mood = comparison.regressionCount() != 0 ? "error" : comparison.configurations == 0 ? "warning" : "clean";
  return framedPage(
      verdictOf(comparison),
      markup(
          R"(<header class="{}"><p class="brand">cudnncheck compare</p><h1>{}</h1><ul class="facts"><li>Before: {}</li><li>After: {}</li></ul></header>)",
          mood, verdictOf(comparison), comparison.before, comparison.after),
      sections);
}

}  // namespace cudnncheck
