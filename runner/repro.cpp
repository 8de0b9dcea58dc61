// `cudnncheck repro`: runs the bundled reproducers, with and without cudnncheck.
#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <future>
#include <iostream>
#include <sstream>

#include "checker/model/describe.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/outputs.h"
#include "runner/own_files.h"
#include "runner/reproducers.h"

namespace cudnncheck {
namespace {

struct Showing {
  Attempt alone, faulty, fixed;
  std::string recordedBecause;  // empty if it has just run
};

std::vector<Reproducer> chosenReproducers(const std::vector<std::string>& typedNames) {
  std::vector<Reproducer> all = bundledReproducers(), chosen;
  std::vector<std::string_view> names;
  for (const Reproducer& reproducer : all) names.push_back(reproducer.name);
  for (const std::string& typed : typedNames) {
    std::string name = std::filesystem::path(normalised(typed)).stem();
    std::replace(name.begin(), name.end(), '-', '_');
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
      throw UsageError(fmt::format("there is no reproducer '{}'; did you mean '{}'?", typed, nearest(name, names)));
    chosen.push_back(all[static_cast<size_t>(found - names.begin())]);
  }
  return typedNames.empty() ? all : chosen;
}

Showing show(const Reproducer& reproducer, const ReproRequest& request, std::chrono::seconds limit) {
  const Options options{.html = request.options.html, .colour = Colour::Never, .deep = reproducer.needsDeep};
  const std::string& name = reproducer.name;
  const bool hasFault = !reproducer.rules.empty();
  Showing showing;
  if (request.recorded)
    showing.recordedBecause = "it was asked for";
  else if (!exists(ownProgram(name)))
    showing.recordedBecause = "it was not built, for lack of nvcc or cuBLAS";
  else if ((showing.fixed = attempt(name, "fixed", options, limit)).foundNoGpu())
    showing.recordedBecause = "there is no GPU here";
  else if (showing.fixed.process.output.find("error while loading shared libraries") != std::string::npos)
    showing.recordedBecause = "it cannot be started here, which `cudnncheck doctor` explains";

  if (!showing.recordedBecause.empty()) {
    showing.fixed = recordedAttempt(name, "fixed");
    if (hasFault) showing.alone = showing.faulty = recordedAttempt(name, "faulty");
  } else if (hasFault) {
    showing.alone = attempt(name, "faulty", std::nullopt, limit);
    showing.faulty = attempt(name, "faulty", options, limit);
  }
  return showing;
}

std::string seriousFindings(const Report& report, bool colour) {
  std::string text;
  for (const Finding& finding : report.findings)
    if (finding.isSerious()) text += findingText(finding, colour);
  return text;
}

std::string outcomeOf(const Attempt& run) {
  const Ending& ending = run.process.ending;
  return run.ownOutput() + (ending.status > 1 ? fmt::format("It {}.\n", ending.text()) : "");
}

Demonstration describeShowing(const Reproducer& reproducer, const Showing& showing, bool colour) {
  Demonstration shown{reproducer.name, reproducer.description};
  if (!showing.recordedBecause.empty()) {
    std::vector<std::string> machine(showing.fixed.report.environment.begin(), showing.fixed.report.environment.end());
    machine.push_back(fmt::to_string(fmt::join(showing.fixed.report.processes.front().libraries, ", ")));
    shown.outcomes.emplace_back("This is a recording, since " + showing.recordedBecause,
                                fmt::format("{}\n", fmt::join(machine, "; ")));
  }
  std::set<std::string> missed = reproducer.rules;
  for (const Finding& finding : showing.faulty.report.findings) missed.erase(finding.rule);
  if (!reproducer.rules.empty()) {
    shown.outcomes.emplace_back("What cuDNN alone does", outcomeOf(showing.alone));
    shown.outcomes.emplace_back(fmt::format("What cudnncheck{} says", reproducer.needsDeep ? " --deep" : ""),
                                seriousFindings(showing.faulty.report, colour));
  }
  if (!missed.empty())
    shown.outcomes.emplace_back(fmt::format("FAILED: it should have said {}", fmt::join(missed, ", ")),
                                summaryText(showing.faulty.report, colour));
  const std::string alarms = seriousFindings(showing.fixed.report, colour);
  const bool isRight =
      alarms.empty() && showing.fixed.process.ending.status == 0 && showing.fixed.report.counts.calls != 0;
  const std::string subject = reproducer.rules.empty() ? "The program" : "The fixed form";
  shown.outcomes.emplace_back(isRight ? subject + " is clean and right"
                                      : fmt::format("FAILED: {} should be clean and right", normalised(subject)),
                              alarms + outcomeOf(showing.fixed));
  shown.passed = isRight && missed.empty();
  return shown;
}

void printDemonstration(const Demonstration& shown) {
  for (const auto& [heading, text] : shown.outcomes) {
    std::cout << heading << ":\n";
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) std::cout << "    " << line << '\n';
  }
  std::cout << std::endl;
}

}  // namespace

int reproCommand(const ReproRequest& request) {
  const std::vector<Reproducer> chosen = chosenReproducers(request.names);
  if (request.list) {
    for (const Reproducer& reproducer : chosen) fmt::print("{:<24}{}\n", reproducer.name, reproducer.title);
    return Clean;
  }
  const std::chrono::seconds limit = timeLimit(request.seconds);
  checkOutputs(request.options);
  holdBackSignals();
  const bool colour = wantsColour(request.options.colour, STDOUT_FILENO);
  const size_t atOnce = std::clamp(std::thread::hardware_concurrency() / 2, 1U, 4U);
  std::deque<std::future<Showing>> running;
  std::vector<Demonstration> demonstrations;
  std::vector<std::string> failed;
  size_t started = 0, recorded = 0;
  Report all;
  for (const Reproducer& reproducer : chosen) {
    while (started < chosen.size() && running.size() < atOnce)
      running.push_back(std::async(std::launch::async, show, chosen[started++], request, limit));
    std::cout << fmt::format("[{}/{}] {}\n{}", demonstrations.size() + 1, chosen.size(), reproducer.name,
                             wrapped(reproducer.description))
              << std::flush;
    const Showing showing = running.front().get();
    running.pop_front();
    printDemonstration(describeShowing(reproducer, showing, colour));
    if (!demonstrations.emplace_back(describeShowing(reproducer, showing, false)).passed)
      failed.push_back(reproducer.name);
    recorded += showing.recordedBecause.empty() ? 0 : 1;
    all.merge(showing.faulty.report);
    all.merge(showing.fixed.report);
  }
  const std::string aside =
      recorded == 0 ? "" : fmt::format(" {} of them did not run here, and are shown from recordings.", recorded);
  const std::string verdict = fmt::format("{} of {} behaved as described.{}", chosen.size() - failed.size(),
                                          counted(std::ssize(chosen), "reproducer"), aside);
  std::cout << noticeText(failed.empty() ? verdict : fmt::format("{} Failed: {}.", verdict, joinedWithAnd(failed)))
            << std::flush;
  all.caveats.insert(verdict);
  Options outputs = request.options;
  if (!outputs.html.empty())
    writeFile(std::exchange(outputs.html, ""), reportHtml(all, reproducerSourceRoot(), demonstrations));
  writeOutputs(outputs, all);
  return failed.empty() ? Clean : FoundErrors;
}

}  // namespace cudnncheck
