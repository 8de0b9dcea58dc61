// The option save, in a live process.
#pragma once

#include "checker/pipeline.h"
#include "interpose/recording/output_file.h"
#include "reports/save/saved_finding.h"

namespace cudnncheck {

/// Thread-safe.
class SavedFindings {
 public:
  SavedFindings(std::string folder, PipelineHost& host, Pipeline& pipeline)
      : folder_(std::move(folder)), host_(host), pipeline_(pipeline) {}

  /// At once, since the call may crash. Returns a sentence on where it is.
  std::string add(const Finding& finding, const Call* call, size_t place);
  /// For a wrong result. `wrong` is null if its call was not kept.
  std::string addWithData(const Finding& finding, const WrongCall* wrong, size_t place);
  /// For a call that has drawn any finding, once it has returned.
  void complete(const Call& call);

 private:
  struct Saved {
    Finding finding;
    size_t place;
    trace::Excerpt excerpt;
    std::unique_ptr<OutputFile> trace, program;
    std::string whyNoProgram;
  };

  void write(Saved& saved, const WrongCall* wrong = nullptr);

  std::string folder_;
  PipelineHost& host_;
  Pipeline& pipeline_;
  Mutex mutex_;
  std::multimap<uint32_t, Saved> inCalls_;  // by thread
};

}  // namespace cudnncheck
