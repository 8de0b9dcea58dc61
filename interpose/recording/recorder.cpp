#include "interpose/recording/recorder.h"

#include <fmt/format.h>

#include <filesystem>

#include "interpose/system/slow_step.h"
#include "reports/trace_writer.h"

namespace cudnncheck {
namespace {

/// Writing them takes about as long as starting the writer.
constexpr uint64_t callsBeforeHandOver = 1000;

}  // namespace

Recorder::Recorder(const Options& options, const Process& process, Symbolizer& symbolizer)
    : isOn_(!options.log.empty() || !options.trace.empty()), symbolizer_(symbolizer) {
  if (!isOn_) return;
  if (!options.log.empty()) files_[Ring::Log] = OutputFile::append(options.log);
  if (!options.trace.empty()) {
    std::error_code saidByCreateNew;
    std::filesystem::create_directories(options.trace, saidByCreateNew);
    files_[Ring::Trace] =
        OutputFile::createNew(fmt::format("{}/{}", options.trace, trace::fileStemOf(process)), trace::fileSuffix);
  }
  formatter_ = std::make_unique<RecordFormatter>(!options.trace.empty(), !options.log.empty());
  line(trace::header(process));
}

[[gnu::noinline]] void Recorder::writeHere(compact::Record record) {
  const Uncancellable uncancellable;
  if (calls_ < callsBeforeHandOver) earlier_.insert(earlier_.end(), record.begin(), record.end());
  formatter_->format(record);
  for (const auto& [file, text] : {std::pair{Ring::Trace, &formatter_->trace}, {Ring::Log, &formatter_->log}}) {
    if (!text->empty()) files_[file]->write(*text);
    text->clear();
  }
}

[[gnu::noinline]] void Recorder::handOver() {
  const SlowStep slow;
  const std::vector<uint64_t> earlier = std::exchange(earlier_, {});
  std::array descriptors{-1, -1};
  for (const Ring::File file : {Ring::Trace, Ring::Log}) {
    if (files_[file]) descriptors[file] = files_[file]->descriptor();
    // A terminal or a pipe may have the program's own output too, and must get both in order.
    if (descriptors[file] >= 0 && !files_[file]->isRegular()) return;
  }
  if (descriptors != std::array{-1, -1})
    writer_ = WriterProcess::start(descriptors[Ring::Trace], descriptors[Ring::Log], earlier);
  if (writer_) formatter_.reset();
}

[[gnu::noinline]] void Recorder::sayFailures() {
  for (const Ring::File file : {Ring::Trace, Ring::Log}) {
    if (const int error = writer_->takeError(file)) files_[file]->fail(std::generic_category().message(error));
    if (files_[file] && writer_->hasEnded()) files_[file]->fail("the process that writes it has ended");
  }
}

inline void Recorder::send(compact::Record record) {
  if (!writer_) return writeHere(record);
  if (!writer_->send(record)) sayFailures();
}

void Recorder::line(std::string_view text) {
  if (isOn_) send(encoder_.line(text));
}

[[gnu::noinline]] void Recorder::recordSite(Site site) {
  sites_.add(site);
  line(trace::site(site, symbolizer_.framesAt(site)));
}

inline uint64_t Recorder::nextNumber() {
  if (++calls_ == callsBeforeHandOver) handOver();
  return calls_;
}

[[gnu::hot]] uint64_t Recorder::enteredAgain(compact::Record earlier, std::span<const uint64_t> arguments,
                                             Values lastValues) {
  const uint64_t number = nextNumber();
  send(encoder_.again(earlier, number, arguments, lastValues));
  return number;
}

[[gnu::hot]] void Recorder::returnedAgain(compact::Record earlier, uint64_t number, Values lastValues) {
  send(encoder_.again(earlier, number, {}, lastValues));
}

void Recorder::entered(Call& call) {
  call.number = nextNumber();
  if (!sites_.find(call.site)) recordSite(call.site);
  send(encoder_.entry(call));
}

void Recorder::returned(const Call& call) {
  if (call.number != 0) send(encoder_.result(call));
}

void Recorder::pathOf(std::span<const Finding> findings) {
  const auto found = std::find_if(findings.begin(), findings.end(), [](const Finding& f) { return f.path != 0; });
  if (found == findings.end() || !files_[Ring::Trace]) return;
  if (!sites_.find(found->path)) recordSite(found->path);
  line(trace::through(found->path));
}

void Recorder::event(const Event& event) {
  if (!files_[Ring::Trace]) return;
  if (event.site != 0 && !sites_.find(event.site)) recordSite(event.site);
  line(trace::event(event));
}

void Recorder::observation(const Observation& seen) {
  if (!files_[Ring::Trace]) return;
  for (const Site site : {seen.site, seen.path, seen.lastClean})
    if (site != 0 && !sites_.find(site)) recordSite(site);
  line(trace::observation(seen));
}

void Recorder::flush() {
  if (!writer_) return;
  writer_->flush();
  sayFailures();
}

}  // namespace cudnncheck
