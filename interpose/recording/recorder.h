#pragma once

#include "checker/deep/event.h"
#include "checker/model/flat_table.h"
#include "checker/model/locks.h"
#include "checker/report.h"
#include "interpose/facts/stacks/symbolizer.h"
#include "interpose/recording/output_file.h"
#include "interpose/recording/writer_process.h"
#include "reports/options.h"
#include "reports/recording/record_formatter.h"

namespace cudnncheck {

/// Records this process's calls for the log and the trace, if they were asked for. The first calls are written here and
/// now, so that a short process starts no other. The rest go to record-writer, unless that cannot be started.
class Recorder {
 public:
  Recorder(const Options& options, const Process& process, Symbolizer& symbolizer);

  /// The methods below need this held, together with the checking of the same call: a trace gives the same findings
  /// only if it lists events in the order in which the checker saw them. It locks nothing if nothing is written.
  [[nodiscard]] std::unique_lock<Mutex> lock() { return isOn_ ? std::unique_lock(mutex_) : std::unique_lock<Mutex>(); }

  [[nodiscard]] bool isOn() const { return isOn_; }

  /// Of the findings that the next of these two has drawn.
  void pathOf(std::span<const Finding> findings);
  void entered(Call& call);
  void returned(const Call& call);
  /// The same for a repeat: see `compact::Encoder::again`. The first returns the call's number.
  uint64_t enteredAgain(compact::Record earlier, std::span<const uint64_t> arguments, Values lastValues);
  void returnedAgain(compact::Record earlier, uint64_t number, Values lastValues);
  void event(const Event& event);
  void observation(const Observation& seen);
  /// Any other line of a trace.
  void line(std::string_view text);
  /// Returns once all is in the files.
  void flush();

 private:
  struct KnownSite {
    Site key = 0;
  };

  uint64_t nextNumber();
  void send(compact::Record record);
  void writeHere(compact::Record record);
  void handOver();
  void sayFailures();
  void recordSite(Site site);

  bool isOn_;
  Mutex mutex_;
  uint64_t calls_ = 0;
  compact::Encoder encoder_;
  FlatTable<KnownSite> sites_;
  std::unique_ptr<WriterProcess> writer_;

  Symbolizer& symbolizer_;
  std::array<std::unique_ptr<OutputFile>, 2> files_;  // by Ring::File
  std::unique_ptr<RecordFormatter> formatter_;        // until the writer takes over
  std::vector<uint64_t> earlier_;                     // the records until then
};

}  // namespace cudnncheck
