#include "reports/extract/program.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/rules/graph/graph_findings.h"
#include "reports/extract/data.h"
#include "reports/extract/prelude.h"
#include "reports/extract/statements.h"
#include "reports/text.h"
#include "reports/trace_reader.h"

namespace cudnncheck::extract {
namespace {

bool isAmong(std::string_view rule, std::initializer_list<std::string_view> rules) {
  return std::find(rules.begin(), rules.end(), rule) != rules.end();
}

void refuseWhatCallsCannotShow(const Finding& finding) {
  const std::string& rule = finding.rule;
  if (isAmong(rule,
              {"first-non-finite", "index-out-of-range", "invalid-input-data", "non-finite-input", "result-overflows"}))
    throw CannotRebuild("it depends on the values in the program's buffers, which are not copied");
  if (rule == "wrong-result")
    throw CannotRebuild("it depends on the values in the program's buffers, which only the option save_data keeps");
  if (isAmong(rule, {"kernel-pointer", "kernel-fault", "context-broken"}))
    throw CannotRebuild("it depends on a kernel that a trace does not hold");
  if (isAmong(rule, {"wrong-tensor-type", "wrong-tensor-layout", "address-of-freed-tensor"}))
    throw CannotRebuild("it depends on a tensor of PyTorch's, which a standalone program does not have");
  if (rule == "captured-buffer-freed") throw CannotRebuild("it depends on a CUDA graph that a trace does not hold");
  if (rule == "plan-shared-by-threads")
    throw CannotRebuild("it depends on the timing of two threads with their own handles");
  if (rule.ends_with("-of-other-device")) throw CannotRebuild("it depends on which of several GPUs holds what");
  if (finding.call == 0 && !isOfFailedSearch(finding)) throw CannotRebuild("no single call of cuDNN or cuBLAS drew it");
}

const Argument& blamedPointer(const Call& call, const Finding& finding) {
  const std::string name = finding.arguments.empty() ? "" : finding.arguments.front();
  if (const Param* param = call.function->find(Name::of(name))) return call[*param];
  for (const Operand& operand : call.operands)
    if (nameOf(call, operand) == name) return operand;
  throw CannotRebuild("the trace does not show its buffer");
}

/// What the program did outside cuDNN, or a stand-in for that.
void setTheScene(const Call& call, const Finding& finding, Statements& out) {
  if (finding.rule == "stream-race" || finding.rule == "changed-since-forward") {
    const Argument& blamed = blamedPointer(call, finding);
    const std::string fill =
        fmt::format("{}, 1, {}", out.pointerOf(blamed, "buffer"), std::max<int64_t>(blamed.bytes, 1));
    out.add("// This stands for the other work on that buffer.");
    if (finding.rule == "stream-race") return out.add(fmt::format("CHECK(cudaMemsetAsync({}, newStream()));", fill));
    for (const std::string& step : {fmt::format("cudaMemset({})", fill), std::string("cudaDeviceSynchronize()")})
      out.add(fmt::format("CHECK({});", step));
  }
  if (const Handle* handle = call.get<Handle>(arg::handle); handle && finding.rule == "stream-destroyed")
    out.add(fmt::format("CHECK(cudaStreamDestroy({}));", out.streamOf(handle->stream)));
  if (const Dropout* dropout = call.dropout ? call.dropout->get<Dropout>() : nullptr;
      dropout && finding.rule == "dropout-states-freed")
    out.add(fmt::format("CHECK(cudaFree({}));", out.bufferOf({.bits = dropout->states}, "states")));
  for (const std::string& buffer : out.freed()) out.add(fmt::format("CHECK(cudaFree({}));", buffer));
}

void addGuiltyCall(const SlicedCall& step, const Finding& finding, bool hasReturned, const WrongCall* wrong,
                   Statements& out) {
  const Call& call = step.call;
  out.addBlankLine();
  const std::string expression = out.callOf(step);
  setTheScene(call, finding, out);
  if (wrong) addLoading(*wrong, call, out);
  out.addBlankLine();
  if (finding.rule == "handle-shared-by-threads") {
    out.add("const auto work = [&] {");
    out.add(fmt::format("  for (int round = 0; round < 5000; ++round) {};", expression));
    for (const char* line : {"};", "std::thread other(work);", "work();", "other.join();"}) out.add(line);
  }
  out.add(hasReturned ? fmt::format("// In the recording, this returned {}.", call.statusName())
                      : "// The recording ends inside this call.");
  out.add(fmt::format("const auto outcome = {};", expression));
  out.add(fmt::format(R"(std::printf("{}: %s\n", nameOf(outcome));)", call.function->name));
  if (call.function->launchesWork()) out.add("CHECK(cudaDeviceSynchronize());");
  if (wrong) return addJudging(*wrong, call, out);
  out.add("return outcome == 0 ? 0 : 1;");
}

std::string commandFor(const Finding& finding) {
  const bool needsDeep =
      isAmong(finding.rule, {"never-written", "changed-since-forward", "stream-race", "stream-destroyed"});
  return fmt::format("cudnncheck run {}./repro", needsDeep                            ? "--deep "
                                                 : finding.severity == Severity::Note ? "--notes "
                                                                                      : "");
}

std::string headingOf(const Call& call, const Finding& finding, bool hasData) {
  const bool usesBlas = call.function->api == Api::Cublas;
  return fmt::format(
      "// Shows {} in {}{}.\n// Written by cudnncheck from a run with {} {}. {}\n//\n"
      "//   nvcc -g -Xcompiler -Wno-deprecated-declarations repro.cpp -o repro -lcudnn{}\n//   {}\n",
      printable(finding.rule), call.function->name,
      finding.arguments.empty() ? "" : ", for " + printable(joinedWithAnd(finding.arguments)), call.library(),
      versionName(call.version), hasData ? "It exits with 1 if the result is wrong." : "All buffers hold zeros.",
      usesBlas ? " -lcublas" : "", hasData ? "./repro repro.data" : commandFor(finding));
}

}  // namespace

std::string programFor(const Finding& finding, std::istream& trace, const std::string& name, const WrongCall* wrong) {
  if (!wrong) refuseWhatCallsCannotShow(finding);
  Slicer slicer(finding);
  bool hasReturned = true;
  trace::check(
      trace, name,
      {.observer = [&](const CheckedCall& checked, const History& history) { slicer.see(checked.call, history); },
       .unfinished =
           [&](const CheckedCall& checked, const History& history) {
             hasReturned &= checked.call.number != finding.call;
             if (checked.call.number == finding.call) slicer.see(checked.call, history);
           }});
  const std::vector<SlicedRef> steps = slicer.slice();
  const Call& guilty = steps.back()->call;
  if (guilty.installation) throw CannotRebuild("it comes from the installation, which `cudnncheck doctor` shows");
  if (guilty.function->result != CType::Int32) throw CannotRebuild("its function returns no status");

  Statements out(steps, finding);
  if (finding.rule == "never-written") out.leaveUnwritten(blamedPointer(guilty, finding));
  for (const SlicedRef& step : std::span(steps).first(steps.size() - 1)) {
    if (step->call.function->step == Step::Create || step->call.function->launchesWork()) out.addBlankLine();
    const std::string expression = out.callOf(*step);
    out.add(fmt::format("CHECK({});", expression));
  }
  addGuiltyCall(*steps.back(), finding, hasReturned, wrong, out);
  return fmt::format("{}{}\nint main({}) {{\n{}}}\n", headingOf(guilty, finding, wrong != nullptr),
                     preludeFor(out.text()), wrong ? "int argc, char** argv" : "", out.text());
}

}  // namespace cudnncheck::extract
