#include "interpose/report_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "reports/json.h"
#include "reports/results_folder.h"

namespace cudnncheck {

ReportFiles::ReportFiles(const std::string& jsonPath, const std::string& resultsFolder) {
  if (!jsonPath.empty()) json_ = OutputFile::claim(jsonPath);
  // The folder is gone if this process has outlived the command, and absent on another node of a cluster.
  if (resultsFolder.empty() || access(resultsFolder.c_str(), W_OK) != 0) return;
  const auto file = OutputFile::createNew(fmt::format("{}/{:010}", resultsFolder, getpid()), resultsTallySuffix);
  void* shared = file->map(sizeof(Tally));
  if (!shared) return;
  tally_ = new (shared) Tally{};
  resultsStem_ = file->path().substr(0, file->path().size() - resultsTallySuffix.size());
}

void ReportFiles::save(const Ledger& ledger, bool last) {
  if (!isOn()) return;
  const std::lock_guard lock(mutex_);
  const std::string text = reportJson(ledger.report());
  if (json_ && (last || json_->isRegular())) json_->replaceContents(text);
  if (!isCollected()) return;
  const std::string unfinished = resultsStem_ + ".part";
  OutputFile::append(unfinished)->write(text);
  std::rename(unfinished.c_str(), fmt::format("{}{}", resultsStem_, resultsReportSuffix).c_str());
}

}  // namespace cudnncheck
