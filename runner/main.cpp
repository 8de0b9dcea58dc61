// The command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "reports/results_folder.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/child.h"
#include "runner/commands.h"
#include "runner/cudnn_copies.h"
#include "runner/rnn_layout.h"

namespace cudnncheck {
namespace {

void addOptionFlag(CLI::App& command, const OptionSpec& spec, Options& options) {
  std::string flag = fmt::format("--{}", spec.name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  const auto set = [&spec, &options, flag](const std::string& value) {
    try {
      spec.set(options, value);
    } catch (const std::invalid_argument& error) {
      throw UsageError(fmt::format("{} {}, not '{}'", flag, error.what(), value));
    }
  };
  if (spec.placeholder.empty())
    command.add_flag_function(
        flag, [set](int64_t count) { set(count > 0 ? "1" : "0"); }, std::string(spec.help));
  else
    command.add_option_function<std::string>(flag, set, std::string(spec.help))
        ->type_name(std::string(spec.placeholder));
}

[[noreturn]] void refuseUnknown(const CLI::App& command, const std::string& word) {
  std::vector<std::string> names;
  if (word.starts_with('-'))
    for (const CLI::Option* option : command.get_options([](const CLI::Option* o) { return o->nonpositional(); }))
      names.push_back(option->get_name());
  else
    for (const CLI::App* subcommand : command.get_subcommands({})) names.push_back(subcommand->get_name());
  if (names.empty()) throw UsageError(fmt::format("unexpected argument '{}'", word));
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  throw UsageError(fmt::format("unknown {} '{}'; did you mean '{}'?", word.starts_with('-') ? "option" : "command",
                               word, nearest(word.substr(0, word.find('=')), candidates)));
}

/// Splits `run FLAGS [--] PROGRAM ARGS` at the program, whose own flags are none of our business.
std::vector<std::string> takeProgram(const CLI::App& run, std::vector<std::string>& words) {
  if (words.empty() || words.front() != run.get_name()) return {};
  auto word = words.begin() + 1;
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = run.get_option_no_throw(*word++);
    if (option && option->get_items_expected_min() > 0 && word != words.end() && *word != "--") ++word;
  }
  std::vector<std::string> program(word + (word != words.end() && *word == "--" ? 1 : 0), words.end());
  words.erase(word, words.end());
  return program;
}

void applyEnvironment(Options& options) {
  const char* text = std::getenv(optionsVariable);
  const std::vector<std::string> problems = parseOptions(text ? text : "", options);
  if (!problems.empty()) throw UsageError(fmt::format("{}: {}", optionsVariable, problems.front()));
}

/// Those of the options that have these names.
void addOptionFlags(CLI::App& command, std::initializer_list<std::string_view> names, Options& options) {
  for (const OptionSpec& spec : optionSpecs())
    if (std::find(names.begin(), names.end(), spec.name) != names.end()) addOptionFlag(command, spec, options);
}

CLI::App& addCommand(CLI::App& app, const std::string& name, const std::string& purpose,
                     std::initializer_list<std::string_view> examples) {
  return *app.add_subcommand(name, purpose)
              ->footer(fmt::format("Examples:\n  cudnncheck {}", fmt::join(examples, "\n  cudnncheck ")));
}

void addTimeout(CLI::App& command, std::string& seconds) {
  command.add_option("--timeout", seconds, "The time limit of each process; 60 by default")->type_name("SECONDS");
}

CLI::App& addExtract(CLI::App& app, ExtractRequest& request) {
  CLI::App& command = addCommand(app, "extract", "Write a small C++ program that shows one finding of a trace",
                                 {"run --trace traces -- python train.py", "extract traces --finding 2 -o repro.cpp"});
  command.add_option("TRACE", request.traces, "A trace, or a folder of them")->required();
  command.add_option("--finding", request.finding, "The finding's number in `report --notes`; 1 by default")
      ->type_name("N");
  command.add_option("-o,--output", request.output, "Where to write it; stdout by default")->type_name("FILE");
  command
      .add_option("--suppressions", request.suppressions,
                  "Number the findings as `report` does with this suppression file")
      ->type_name("FILE");
  return command;
}

CLI::App& addCompare(CLI::App& app, CompareRequest& request) {
  CLI::App& command =
      addCommand(app, "compare", "Show what another cuDNN changes for a program, or how two runs differ",
                 {"compare traces --cudnn /usr/lib/x86_64-linux-gnu --cudnn new/nvidia/cudnn",
                  "compare traces-of-yesterday traces-of-today"});
  command
      .add_option("TRACE", request.traces, "Traces, or folders of them. Without --cudnn, the old run and the new one")
      ->required();
  command.add_option("--cudnn", request.installations, "Given twice: the folder of the old cuDNN, and of the new one")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command
      .add_option("--tolerance", request.tolerance, "A call that gets slower by more is a regression; 10 by default")
      ->type_name("PERCENT");
  addOptionFlags(command, {"json", "html"}, request.options);
  return command;
}

CLI::App& addRepro(CLI::App& app, ReproRequest& request) {
  CLI::App& command = addCommand(app, "repro", "Run the bundled reproducers, or show their recordings",
                                 {"repro --list", "repro fused_batch_norm lstm_weights", "repro --html tour.html"});
  command.add_option("NAME", request.names, "The reproducers to run; all by default");
  command.add_flag("--list", request.list, "List the reproducers, and run none");
  command.add_flag("--recorded", request.recorded, "Show the recordings even with a GPU");
  addTimeout(command, request.seconds);
  addOptionFlags(command, {"json", "html", "color"}, request.options);
  return command;
}

int dispatch(std::vector<std::string> words) {
  Options options;
  ExtractRequest extraction;
  CompareRequest comparison;
  ReproRequest reproduction;
  std::vector<std::string> traces, ruleWords;
  std::string seconds, probed;
  bool markdown = false;

  CLI::App app("Says which argument of which cuDNN call is wrong, and how to fix it.", "cudnncheck");
  app.allow_extras();
  app.set_version_flag("--version", "cudnncheck " CUDNNCHECK_VERSION);
  CLI::App& run = addCommand(
      app, "run", "Check a program as it runs; the program comes last",
      {"run -- ./app", "run --verify --html report.html -- python train.py", "run --profile -- python train.py"});
  CLI::App& report = addCommand(app, "report", "Check recorded traces again and merge them; needs no GPU",
                                {"report traces", "report traces --html report.html --sarif report.sarif"});
  report.add_option("TRACE", traces, "A trace, or a folder of them")->required();
  CLI::App& extract = addExtract(app, extraction);
  CLI::App& compare = addCompare(app, comparison);
  CLI::App& repro = addRepro(app, reproduction);
  CLI::App& doctor = addCommand(app, "doctor", "Say whether cuDNN works here, and what to do if not",
                                {"doctor", "doctor --json doctor.json"});
  addTimeout(doctor, seconds);
  addOptionFlags(doctor, {"json", "color"}, options);
  const CLI::Option* probes = doctor.add_option("--probe", probed)->group("");
  CLI::App& rules = addCommand(app, "rules", "List or search the rules, or explain one",
                               {"rules", "rules nan", "rules buffer-too-small"});
  rules.add_option("WORD", ruleWords, "The id of a rule, or words to search their titles and explanations for");
  rules.add_option("--json", options.json, "Write the rules as JSON")->type_name("FILE");
  rules.add_flag("--markdown", markdown, "Print the rules as a page of the manual");
  CLI::App& rnnLayout = addCommand(app, "rnn-layout", "Show where each weight of an RNN lies; needs no GPU",
                                   {"rnn-layout --cell lstm --input 128 --hidden 256 --layers 2"});
  RnnLayoutCommand layout(rnnLayout);
  for (const OptionSpec& spec : optionSpecs()) {
    addOptionFlag(run, spec, options);
    if (spec.shapesOutput) addOptionFlag(report, spec, options);
  }

  if (!words.empty() && words.front() == run.get_name()) applyEnvironment(options);
  const std::vector<std::string> program = takeProgram(run, words);
  app.require_subcommand(0, 1);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  for (const CLI::App* command : {&app, &run, &report, &extract, &compare, &repro, &doctor, &rules, &rnnLayout})
    for (const std::string& extra : command->remaining())
      if (extra != "--") refuseUnknown(*command, extra);

  if (report) return reportCommand(options, traces);
  if (extract) return extractCommand(extraction);
  if (compare) return compareCommand(comparison);
  if (repro) return reproCommand(reproduction);
  if (doctor) return *probes ? probeCommand(probed) : doctorCommand(options, seconds);
  if (rules) return rulesCommand(fmt::to_string(fmt::join(ruleWords, " ")), options.json, markdown);
  if (rnnLayout) return layout.run();
  if (run && program.empty()) throw UsageError("which program? cudnncheck run [OPTIONS] -- PROGRAM ARGS...");
  if (!options.conflict().empty()) throw UsageError(std::string(options.conflict()));
  if (run) return runCommand(options, program);
  std::cerr << app.help();
  return BadUsage;
}

int statusOf(std::vector<std::string> words) try {
  const int status = dispatch(std::move(words));
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  std::cerr << noticeText("cannot write to standard output");
  return status != Clean ? status : BadUsage;
} catch (const Interrupted& interruption) {
  return 128 + interruption.signal;
} catch (const std::exception& error) {
  std::cerr << noticeText(error.what());
  return BadUsage;
}

}  // namespace

std::chrono::seconds timeLimit(const std::string& typed) {
  int64_t seconds = 60;
  if (!typed.empty() && !parseNumber(typed, 1, 86400, seconds))
    throw UsageError(fmt::format("--timeout must be a number from 1 to 86400, not '{}'", typed));
  return std::chrono::seconds(seconds);
}

}  // namespace cudnncheck

int main(int argc, char** argv) {
  const int status = cudnncheck::statusOf({argv + 1, argv + argc});
  cudnncheck::endIfInterrupted();
  return status;
}
