#include "interpose/recording/saved_findings.h"

#include <fmt/format.h>

#include <filesystem>

#include "reports/extract/data.h"
#include "reports/trace_writer.h"

namespace cudnncheck {

void SavedFindings::write(Saved& saved, const WrongCall* wrong) {
  const trace::SavedFiles files = trace::savedFiles(
      saved.finding, saved.place, saved.excerpt, pipeline_.ledger().withoutFindings(),
      [&](Site site) { return host_.framesAt(site); }, wrong);
  saved.whyNoProgram = files.whyNoProgram;
  std::error_code saidByCreateNew;
  std::filesystem::create_directories(folder_, saidByCreateNew);
  if (!saved.trace) saved.trace = OutputFile::createNew(fmt::format("{}/{}", folder_, files.stem), trace::fileSuffix);
  saved.trace->replaceContents(files.trace);
  if (files.program.empty() || saved.trace->descriptor() < 0) return;
  if (!saved.program)
    saved.program =
        OutputFile::append(std::filesystem::path(saved.trace->path()).replace_extension(trace::programSuffix));
  saved.program->replaceContents(files.program);
}

std::string SavedFindings::add(const Finding& finding, const Call* call, size_t place) {
  Saved saved{finding, place, trace::excerptFor(finding, call, pipeline_.checker())};
  write(saved);
  std::string sentence;
  if (saved.trace->descriptor() >= 0)
    sentence = fmt::format("This finding is saved in {}{}.", saved.trace->path(),
                           saved.program ? ", with a standalone program beside it" : "");
  const std::lock_guard lock(mutex_);
  if (call) inCalls_.emplace(call->thread, std::move(saved));
  return sentence;
}

std::string SavedFindings::addWithData(const Finding& finding, const WrongCall* wrong, size_t place) {
  const std::string_view whyNoInputs =
      wrong ? wrong->whyNoInputs
            : "that is done only in the first run of a configuration, if its result comes within half a second";
  const WrongCall* const kept = whyNoInputs.empty() ? wrong : nullptr;
  Saved saved{finding, place, trace::Excerpt(&pipeline_.checker().objects())};
  if (kept) saved.excerpt.add(kept->call);
  write(saved, kept);
  if (saved.trace->descriptor() < 0) return {};
  const std::string where = fmt::format("This finding is saved in {}", saved.trace->path());
  if (!kept || !saved.program)
    return fmt::format("{}. Its data is not, because {}.", where, kept ? saved.whyNoProgram : whyNoInputs);
  const auto data = OutputFile::append(std::filesystem::path(saved.trace->path()).replace_extension(trace::dataSuffix));
  data->replaceContents(extract::dataFileOf(*kept));
  if (data->descriptor() < 0) return where + '.';
  return fmt::format("{}, with a standalone program beside it. {} holds {}.", where, data->path(),
                     kept->isCutDown ? "the part of your data on which one wrong element depends"
                                     : "the call's inputs, which are your data");
}

void SavedFindings::complete(const Call& call) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto saved = inCalls_.extract(call.thread);
    lock.unlock();
    if (!saved) return;
    saved.mapped().excerpt.addReturn(call);
    write(saved.mapped());
  }
}

}  // namespace cudnncheck
