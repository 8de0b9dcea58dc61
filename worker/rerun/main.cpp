// The program rerun, which the command starts to run recorded configurations again. See protocol.h.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "checker/rules/graph/defect_table.h"
#include "reports/profile/rerun_messages.h"
#include "reports/python_messages.h"
#include "worker/own_calls/loaded_cudnn.h"
#include "worker/rerun/alternatives.h"
#include "worker/rerun/protocol.h"

namespace cudnncheck {
namespace {

/// Asks the preload, as the Python package does.
template <class... Arguments>
std::string askPreload(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<size_t (*)(Arguments..., char*, size_t)>(dlsym(RTLD_DEFAULT, name));
  std::string answer(size_t{1} << 20, 0);
  answer.resize(function ? std::min(answer.size(), function(arguments..., answer.data(), answer.size())) : 0);
  return answer;
}

std::string wrongResultSoFar() {
  const std::string progress = askPreload("cudnncheck_progress");
  for (size_t place = 0, count = progress.empty() ? 0 : findingCountIn(progress); place < count; ++place)
    if (const Finding finding = findingIn(askPreload("cudnncheck_finding", place)); finding.rule == "wrong-result")
      return finding.message;
  return {};
}

std::string lastError(Callee& library) {
  std::array<char, 256> text{};
  library.call("cudnnGetLastErrorString", text.data(), text.size());
  return text.data();
}

/// With the heuristics' first choice.
Rerun runOnce(std::string_view task, const Call& call, const RerunRequest& request, const OwnGpu& gpu) {
  Rerun rerun{Rerun::Status::Refused};
  lastError(gpu.library());
  forEachVariant(call, {}, request, gpu, [&](const Variant& variant) {
    rerun = {Rerun::Status::Ran, "", variant.engine, variant.workspaceBytes};
    if (task == rerun::timeTask) return rerun.timing = variant.run.time(), true;
    const uint64_t checksum = variant.isNondeterministic ? 0 : variant.run.checksum();
    if (checksum != 0 && variant.run.run() && variant.run.checksum() == checksum) rerun.checksum = checksum;
    rerun.wrongResult = wrongResultSoFar();
    return true;
  });
  if (rerun.status == Rerun::Status::Refused) rerun.why = lastError(gpu.library());
  for (const Defect* defect : defectsOf(call, gpu.library().call("cudnnGetVersion"), gpu.capability()))
    rerun.defects[fmt::format("{} ({})", defect->what, defect->source)] = defect->severity != Severity::Note;
  return rerun;
}

Rerun answerTo(std::string_view task, const RerunRequest& request, const OwnGpu& gpu) try {
  const OwnedCall call = lastCallIn(request.trace);
  if (task == rerun::shapesTask) return timeOtherShapes(call, request, gpu);
  return task == rerun::enginesTask ? timeOtherEngines(call, request, gpu) : runOnce(task, call, request, gpu);
} catch (const KernelFault& fault) {
  return {Rerun::Status::Crashed, fault.what()};
} catch (const std::runtime_error& obstacle) {
  return {Rerun::Status::Skipped, obstacle.what()};
}

int serve(std::span<char*> arguments) try {
  alarm(rerun::longestSeconds);
  LoadedCudnn library(arguments.subspan(1, 1));
  const int64_t version = library.call("cudnnGetVersion");
  if (version < cudnn9) throw std::runtime_error("it does not load as a cuDNN 9");
  const OwnGpu gpu(arguments[2], library);
  std::ifstream requests(arguments[3]);
  std::ofstream answers(arguments[4]);
  answers << fmt::format("cuDNN {} on {}", versionName(version), gpu.name()) << std::endl;
  for (std::string line; std::getline(requests, line);) {
    alarm(rerun::longestSeconds);
    const Rerun rerun = answerTo(arguments[0], parseRequest(line), gpu);
    answers << rerunLine(rerun) << std::flush;
    if (rerun.status == Rerun::Status::Crashed) _exit(0);
    if (!rerun.wrongResult.empty()) break;  // the preload would take a second one from this place for a repeat
  }
  std::exit(0);  // with the context alive, which cuDNN's destructors look for
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

}  // namespace
}  // namespace cudnncheck

int main(int argc, char** argv) {
  if (argc == 6) return cudnncheck::serve({argv + 1, argv + argc});
  std::cerr << "cudnncheck starts this program by itself, to run recorded calls again.\n";
  return 2;
}
