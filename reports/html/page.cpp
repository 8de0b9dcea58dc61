#include "reports/html/page.h"

#include <algorithm>

#include "checker/model/describe.h"
#include "checker/ranks.h"
#include "reports/html/figures.h"
#include "reports/html/finding_card.h"
#include "reports/html/magnitudes.h"
#include "reports/html/page_frame.h"
#include "reports/html/profile_charts.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

Markup verdictOf(const Report& report) {
  const size_t errors = report.count(Severity::Error), warnings = report.count(Severity::Warning);
  const bool isIncomplete = !coversTheProgram(report);
  const char* mood = errors != 0 ? "error" : warnings != 0 || isIncomplete ? "warning" : "clean";
  Markup odd;
  for (const std::string& sentence : describeOddRanks(report)) odd += markup(R"(<p class="odd">{}</p>)", sentence);
  for (const std::string& loss : report.losses) odd += markup(R"(<p class="odd">{}</p>)", loss);
  return markup(
      R"(<header class="{}"><p class="brand">cudnncheck</p><h1>{}</h1><ul class="facts"><li>{}</li>{}</ul>{}</header>)",
      mood, verdictText(report), counted(static_cast<int64_t>(report.counts.calls), "call"), listItems(factsOf(report)),
      odd);
}

void addFindings(const Report& report, SourceLines& sources, Sections& sections) {
  Markup index, serious, advice, notes, suppressed;
  size_t number = 0;
  for (const Finding& finding : report.findings) {
    const Markup card = findingCard(finding, finding.isSuppressed() ? 0 : ++number, report, sources);
    (finding.isSuppressed() ? suppressed : finding.isSerious() ? serious : finding.gain ? advice : notes) += card;
    if (finding.isSerious())
      index += markup(R"(<li value="{0}"><a href="#finding-{0}">{1}</a> in {2}{3}</li>)", number, finding.rule,
                      finding.function, finding.stack.empty() ? "" : ", " + positionText(finding.stack));
  }
  const bool needsIndex = report.count(Severity::Error) + report.count(Severity::Warning) > 2;
  sections.add(
      "findings", "Findings",
      markup("{}{}", needsIndex ? markup(R"(<ol class="index" tabindex="0">{}</ol>)", index) : Markup{}, serious));
  const auto folded = [](std::string_view summary, const Markup& cards) {
    return cards.text.empty() ? cards : markup("<details><summary>{}</summary>{}</details>", summary, cards);
  };
  if (report.profile) sections.add("profile", "Profile", markup("{}{}", advice, drawProfile(*report.profile)));
  const auto isFolded = [](const Finding& finding) { return finding.isPrinted(true) && !finding.isSerious(); };
  sections.add("notes", "Notes",
               folded(counted(std::ranges::count_if(report.findings, isFolded), "note") + " of advice", notes));
  sections.add("suppressed", "Suppressed", folded("Findings that a suppression matched", suppressed));
}

Markup configurationTable(const Report& report) {
  constexpr size_t shownAtFirst = 50;
  std::vector<Configuration> configurations = report.configurations;
  if (configurations.empty()) return {};
  std::stable_sort(configurations.begin(), configurations.end(),
                   [](const auto& a, const auto& b) { return a.calls > b.calls; });
  Markup rows;
  for (size_t index = 0; const Configuration& configuration : configurations)
    rows += markup("<tr{}><td>{}{}</td><td><b>{}</b>\n{}</td></tr>\n", index++ < shownAtFirst ? "" : " hidden",
                   configuration.calls,
                   configuration.failures == 0 ? Markup{} : markup(" <mark>{} failed</mark>", configuration.failures),
                   configuration.function, fmt::to_string(fmt::join(configuration.settings, "\n")));
  return markup(
      R"(<p><label>Search <input id="search" type="search" placeholder="conv half 224"></label> <span id="shown" role="status">)"
      R"({} of {}</span></p><table><thead><tr><th>Calls</th><th>Function and settings</th></tr></thead><tbody>{}</tbody></table>)"
      R"(<p><button id="more" hidden>Show more</button></p>{})",
      std::min(configurations.size(), shownAtFirst), configurations.size(), rows,
      report.unlistedCalls == 0
          ? Markup{}
          : markup("<p>{} further calls had configurations that were not kept.</p>", report.unlistedCalls));
}

Markup environmentList(const Report& report) {
  Markup items = listItems(report.environment), processes;
  for (const Library& library : report.libraries)
    items += markup("<li>{} {}: <code>{}</code></li>", library.name, versionName(library.version), library.path);
  for (const Process& process : report.processes)
    processes += markup(
        "<li>{}<code>{}</code>, process {}{}, {}</li>", process.rank < 0 ? "" : fmt::format("Rank {}: ", process.rank),
        process.program, process.pid, process.host.empty() ? "" : " on " + process.host,
        process.exitStatus < 0 ? "did not reach its exit" : fmt::format("exited with {}", process.exitStatus));
  if (report.processes.size() <= 1) return items.text.empty() ? items : markup("<ul>{}{}</ul>", items, processes);
  return markup("<ul>{}</ul><details><summary>{} processes</summary><ul>{}</ul></details>", items,
                report.processes.size(), processes);
}

Markup uncheckedList(const Report& report) {
  std::vector<std::string> remarks = remarksOn(report);
  if (const Counts& counts = report.counts; counts.boundedPointers < counts.pointers)
    remarks.push_back(fmt::format("The bounds of {} of {} pointers were unknown.",
                                  counts.pointers - counts.boundedPointers, counts.pointers));
  remarks.emplace_back(
      "Unwritten memory, stream races and the program's own kernels are checked only with the option deep.");
  if (!report.verified) remarks.emplace_back("Results are held against a reference only with the option verify.");
  return markup("<ul>{}</ul>", listItems(remarks));
}

Markup demonstrationList(std::span<const Demonstration> demonstrations) {
  Markup all;
  for (const Demonstration& shown : demonstrations) {
    Markup outcomes;
    for (const auto& [heading, text] : shown.outcomes)
      outcomes += markup(R"(<h3>{}</h3><pre tabindex="0">{}</pre>)", heading, text);
    all += markup("<details><summary>{}{}</summary><p>{}</p>{}</details>\n", shown.name,
                  shown.passed ? Markup{} : markup(" <mark>failed</mark>"), shown.description, outcomes);
  }
  return all;
}

}  // namespace

std::string reportHtml(const Report& report, const std::string& sourceRoot,
                       std::span<const Demonstration> demonstrations) {
  SourceLines sources(sourceRoot);
  Sections sections;
  sections.add("reproducers", "Reproducers", demonstrationList(demonstrations));
  addFindings(report, sources, sections);
  if (report.verified) sections.add("magnitudes", "Magnitudes", drawMagnitudes(report.verified->magnitudes));
  sections.add("configurations", "Configurations", configurationTable(report));
  Markup weights;
  for (const WeightMap& map : report.networks) weights += drawWeights(map);
  sections.add("weights", "RNN weights", weights);
  sections.add("environment", "Environment", environmentList(report));
  sections.add("unchecked", "Unchecked", uncheckedList(report));
  const Markup job = report.foundInJob.empty()
                         ? Markup{}
                         : markup(R"(<meta name="{}" content="{}">)", foundInJobKey, report.foundInJob);
  return framedPage(verdictText(report), verdictOf(report), sections, job);
}

}  // namespace cudnncheck
