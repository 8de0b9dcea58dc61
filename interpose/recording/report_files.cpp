#include "interpose/recording/report_files.h"

#include <filesystem>

#include "interpose/recording/claim_report.h"
#include "interpose/system/slow_step.h"
#include "reports/html/page.h"
#include "reports/profile/timeline.h"
#include "reports/sarif.h"
#include "reports/suppression_file.h"

namespace cudnncheck {
namespace {

/// Up to this many findings of a kind, each one has the reports written anew. From there it takes a quarter more.
constexpr size_t fewFindings = 32;

void addSuppressions(const Report& report, const std::string& path) try {
  const std::string text = suppressionsToAdd(report, path);
  OutputFile::append(path)->write(text);
} catch (const std::runtime_error& error) {
  sayUnwritten(error.what());
}

}  // namespace

ReportFiles::ReportFiles(const Options& options, const ResultsFolder& resultsFolder, const Job& job, Source source)
    : source_(std::move(source)), job_(job.id), suppressionsPath_(options.genSuppressions), results_(resultsFolder) {
  if (!options.json.empty()) json_ = claimReport(options.json, job);
  if (resultsFolder.path.empty()) {  // else `run` writes them
    if (!options.html.empty()) html_ = claimReport(options.html, job);
    if (!options.timeline.empty()) timeline_ = claimReport(options.timeline, job);
  }
  if (!options.sarif.empty()) sarif_ = claimReport(options.sarif, job);
  std::error_code gone;
  workingFolder_ = std::filesystem::current_path(gone);
}

Report ReportFiles::marked(Report report) const {
  if (report.count(Severity::Error) + report.count(Severity::Warning) != 0) report.foundInJob = job_;
  if (!hasFinished_)
    report.caveats.insert(
        "This report is unfinished: its process was killed, crashed, left without exit() or still runs.");
  return report;
}

void ReportFiles::rewrite(Extent extent) {
  if (!hasReports()) return;
  std::vector<std::pair<OutputFile*, std::string>> texts;
  {
    const SlowStep slow;
    const Report report = marked(source_.report());
    const auto isDue = [&](const auto& file) { return file && (extent == Extent::FilesAndPipes || file->isRegular()); };
    if (isDue(json_)) texts.emplace_back(json_.get(), hasFinished_ ? reportJson(report) : growingJson_.rewrite(report));
    rewritten_ = report.keptCount();
    if (extent != Extent::JsonAlone) {
      if (isDue(html_)) texts.emplace_back(html_.get(), reportHtml(report, workingFolder_));
      if (isDue(sarif_)) texts.emplace_back(sarif_.get(), reportSarif(report, workingFolder_));
      if (isDue(timeline_)) texts.emplace_back(timeline_.get(), timelineJson(report));
      addedAtRewrite_ = added_;
    }
  }
  for (const auto& [file, text] : texts) file->replaceContents(text);
}

void ReportFiles::add(const Finding& finding, size_t place) {
  if (!isOn()) return;
  const std::lock_guard lock(mutex_);
  if (isCollected()) results_.add(finding, place);
  const size_t kind = kindOf(finding), count = ++added_[kind];
  if (hasFinished_ || count <= fewFindings || count > addedAtRewrite_[kind] * 5 / 4) return rewrite(Extent::Files);
  if (!json_ || !json_->isRegular() || finding.isSuppressed() || place < rewritten_) return;
  const GrowingJson::Change change = growingJson_.add(finding, marked(source_.outline()));
  json_->replaceFrom(change.offset, change.text);
}

void ReportFiles::replace(const Finding& finding, size_t place) {
  const std::lock_guard lock(mutex_);
  if (isCollected()) results_.replace(finding, place);
}

void ReportFiles::update() {
  if (!isOn()) return;
  const Uncancellable uncancellable;
  const std::lock_guard lock(mutex_);
  if (isCollected()) results_.replaceRest(source_.outline());
  rewrite(rewritten_ <= fewFindings ? Extent::Files : Extent::JsonAlone);
}

void ReportFiles::finish() {
  if (!isOn()) return;
  const std::lock_guard lock(mutex_);
  if (isCollected()) results_.replaceRest(source_.outline());
  if (!suppressionsPath_.empty()) addSuppressions(source_.report(), suppressionsPath_);
  hasFinished_ = true;
  rewrite(Extent::FilesAndPipes);
}

}  // namespace cudnncheck
