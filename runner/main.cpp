// The command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "reports/results_folder.h"
#include "reports/text.h"
#include "runner/commands.h"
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

int dispatch(std::vector<std::string> words) {
  Options options;
  std::vector<std::string> traces;
  std::string ruleId;
  bool markdown = false;
  CLI::App app("Says which argument of which cuDNN call is wrong, and how to fix it.", "cudnncheck");
  app.allow_extras();
  CLI::App& run = *app.add_subcommand("run", "Check a program as it runs");
  run.footer("The program comes last: cudnncheck run --json report.json -- python train.py");
  CLI::App& report = *app.add_subcommand("report", "Check recorded traces again and merge them; needs no GPU");
  report.add_option("TRACE", traces, "A trace, or a folder of them")->required();
  CLI::App& rules = *app.add_subcommand("rules", "List the rules, or explain one");
  rules.add_option("ID", ruleId, "The rule to explain");
  rules.add_option("--json", options.json, "Write them as JSON")->type_name("FILE");
  rules.add_flag("--markdown", markdown, "Print them as a page of the manual");
  CLI::App& rnnLayout = *app.add_subcommand("rnn-layout", "Show where each weight of an RNN lies; needs no GPU");
  RnnLayoutCommand layout(rnnLayout);
  for (const OptionSpec& spec : optionSpecs()) {
    addOptionFlag(run, spec, options);
    if (spec.shapesOutput) addOptionFlag(report, spec, options);
  }

  if (!words.empty() && words.front() == run.get_name()) applyEnvironment(options);
  const std::vector<std::string> program = takeProgram(run, words);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  for (const CLI::App* command : {&app, &run, &report, &rules, &rnnLayout})
    for (const std::string& extra : command->remaining())
      if (extra != "--") refuseUnknown(*command, extra);

  if (report) return reportCommand(options, traces);
  if (rules) return rulesCommand(ruleId, options.json, markdown);
  if (rnnLayout) return layout.run();
  if (run && program.empty()) throw UsageError("which program? cudnncheck run [OPTIONS] -- PROGRAM ARGS...");
  if (run) return runCommand(options, program);
  std::cerr << app.help();
  return BadUsage;
}

}  // namespace
}  // namespace cudnncheck

int main(int argc, char** argv) try {
  return cudnncheck::dispatch({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << cudnncheck::noticeText(error.what());
  return cudnncheck::BadUsage;
}
