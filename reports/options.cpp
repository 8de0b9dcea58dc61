#include "reports/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "reports/typed_words.h"

namespace cudnncheck {
namespace {

constexpr std::array<std::string_view, 4> onErrorNames{"continue", "skip", "abort", "trap"};
constexpr std::array<std::string_view, 3> colourNames{"auto", "always", "never"};
constexpr std::array<std::string_view, 8> switchNames{"0", "1", "false", "true", "no", "yes", "off", "on"};

size_t choose(std::string_view value, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), normalised(value));
  if (found == names.end()) throw std::invalid_argument(fmt::format("must be one of {}", fmt::join(names, ", ")));
  return static_cast<size_t>(found - names.begin());
}

/// No shell has seen a path inside the variable, or after `--flag=`.
std::string withHomeFolder(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/'));
  if (first.starts_with('$') || (first.starts_with('~') && first.size() > 1 && first != path))
    throw std::invalid_argument(
        fmt::format("needs a path in which {0} is written out, or ./{0} if that is its name", first));
  if (first != "~") return std::string(path);
  const char* home = std::getenv("HOME");
  if (!home || *home == 0) throw std::invalid_argument("needs a path in which ~ is written out, since HOME is not set");
  return home + std::string(path.substr(1));
}

template <std::string Options::*field>
constexpr OptionSpec pathOption(std::string_view name, std::string_view placeholder, std::string_view help,
                                bool shapesOutput) {
  return {name,
          placeholder,
          help,
          shapesOutput,
          [](Options& options, std::string_view value) {
            if (value.empty()) throw std::invalid_argument("needs a path");
            options.*field = withHomeFolder(value);
          },
          [](const Options& options) { return options.*field; }};
}

template <int64_t Options::*field, int64_t most>
constexpr OptionSpec numberOption(std::string_view name, std::string_view help, bool shapesOutput = false) {
  return {name,
          "N",
          help,
          shapesOutput,
          [](Options& options, std::string_view value) {
            if (!parseNumber(value, 0, most, options.*field))
              throw std::invalid_argument(fmt::format("must be a number from 0 to {}", most));
          },
          [](const Options& options) { return std::to_string(options.*field); }};
}

template <bool Options::*field>
constexpr OptionSpec switchOption(std::string_view name, std::string_view help, bool shapesOutput) {
  return {name,
          "",
          help,
          shapesOutput,
          [](Options& options, std::string_view value) { options.*field = choose(value, switchNames) % 2 == 1; },
          [](const Options& options) { return std::string(options.*field ? "1" : "0"); }};
}

constexpr std::array specs{
    pathOption<&Options::log>("log", "FILE", "Write each call and its arguments to this file", true),
    pathOption<&Options::trace>("trace", "DIR",
                                "Record the calls in this folder, for `report`, `extract` and `compare`", false),
    pathOption<&Options::save>("save", "DIR", "Save a small trace and a standalone program for each finding", true),
    pathOption<&Options::json>("json", "FILE", "Write the report as JSON", true),
    pathOption<&Options::html>("html", "FILE", "Write the report as one web page", true),
    pathOption<&Options::sarif>("sarif", "FILE", "Write the report as SARIF, for code scanning", true),
    pathOption<&Options::timeline>("timeline", "FILE", "Profile, and write a timeline that Perfetto opens", true),
    pathOption<&Options::suppressions>("suppressions", "FILE",
                                       "Hide the findings that this file lists, and let them pass", true),
    pathOption<&Options::genSuppressions>("gen_suppressions", "FILE",
                                          "Add each error and warning to this suppression file", true),
    OptionSpec{
        "on_error", "continue|skip|abort|trap",
        "After an error: make the call anyway, leave it out, abort, or stop in a debugger", false,
        [](Options& o, std::string_view value) { o.onError = static_cast<OnError>(choose(value, onErrorNames)); },
        [](const Options& o) { return std::string(onErrorNames.at(static_cast<size_t>(o.onError))); }},
    numberOption<&Options::exitCode, 255>("exitcode",
                                          "Exit with N if there were errors and the program itself succeeded"),
    numberOption<&Options::fixSeconds, 86400>(
        "fix_seconds", "The seconds that a process may spend searching for fixes; 20 by default"),
    OptionSpec{"color", "auto|always|never", "Colour the findings", true,
               [](Options& o, std::string_view value) { o.colour = static_cast<Colour>(choose(value, colourNames)); },
               [](const Options& o) { return std::string(colourNames.at(static_cast<size_t>(o.colour))); }},
    switchOption<&Options::notes>("notes", "Print notes too; the JSON report always has them", true),
    switchOption<&Options::failOnWarnings>("fail_on_warnings", "Give a warning the exit status of an error", true),
    switchOption<&Options::allowNoCalls>("allow_no_calls", "Exit with 0 even if no cuDNN or cuBLAS call was seen",
                                         true),
    switchOption<&Options::deep>("deep", "Also find unwritten memory and races between streams; slower", false),
    switchOption<&Options::verify>("verify", "Also find where a NaN starts, and check samples of the results", false),
    switchOption<&Options::verifyAll>("verify_all", "Like --verify, but check the results of every call; slower",
                                      false),
    switchOption<&Options::saveData>(
        "save_data", "With --save: verify, and save the input data of a call whose result is wrong", false),
    switchOption<&Options::profile>("profile", "Show where cuDNN's time goes, and measure what would be faster", true),
    numberOption<&Options::profileSeconds, 86400>(
        "profile_seconds", "The seconds for timing alternatives after the run; 30 by default", true),
    switchOption<&Options::exactBounds>(
        "exact_bounds", "Make JAX or PyTorch allocate each tensor by itself, so that overruns show", false),
    switchOption<&Options::jaxNames>("jax_names",
                                     "Name JAX's operation in each finding; jax.profiler then records no names", false),
};

/// Takes a value off the front of `text`: up to the next colon, or in quotes, where a doubled quote stands for one.
std::string takeValue(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    const std::string_view value = text.substr(0, text.find(':'));
    text.remove_prefix(value.size());
    return std::string(trimmed(value));
  }
  const char quote = text.front();
  std::string value;
  while (true) {
    const size_t end = text.find(quote, 1);
    if (end == std::string_view::npos) {
      text = {};
      throw std::invalid_argument("has a quote that is not closed");
    }
    value += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (!text.starts_with(quote)) return value;
    value += quote;
  }
}

/// "on_error" for " --On-Error".
std::string optionName(std::string_view typed) {
  std::string name = normalised(typed);
  name.erase(0, name.find_first_not_of('-'));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

/// `log=a json=b`, `log=a,notes` and their like must not quietly become one strange file name.
void refuseOtherSeparators(std::string_view unquoted) {
  constexpr std::string_view separators = " \t\r\n,;&|", ends = " \t\r\n,;&|=";
  for (size_t at = unquoted.find_first_of(separators); at != std::string_view::npos;
       at = unquoted.find_first_of(separators, at + 1)) {
    const std::string_view rest = unquoted.substr(at + 1), word = rest.substr(0, rest.find_first_of(ends));
    const std::string name = optionName(word.substr(0, longestName));
    const bool hasValue = trimmed(rest.substr(word.size())).starts_with('=');
    for (const OptionSpec& spec : specs)
      if (hasValue ? editDistance(name, spec.name) <= spec.name.size() / 4
                   : name == spec.name && (spec.placeholder.empty() || word.starts_with("--")))
        throw std::invalid_argument(fmt::format("runs into {}; separate options with ':'", spec.name));
  }
}

}  // namespace

bool Options::failsFor(const Finding& finding) const {
  return finding.isSerious() && (finding.severity == Severity::Error || failOnWarnings);
}

bool Options::failsFor(const Report& report) const {
  return std::any_of(report.findings.begin(), report.findings.end(), [&](const Finding& f) { return failsFor(f); });
}

std::string_view Options::conflict() const {
  return saveData && save.empty() ? "the option save_data needs the option save, which names the folder" : "";
}

void Options::resolvePathsFrom(const std::string& folder) {
  for (std::string* path : {&log, &trace, &save, &json, &html, &sarif, &timeline, &suppressions, &genSuppressions})
    if (!path->empty() && !path->starts_with('/')) *path = fmt::format("{}/{}", folder, *path);
}

std::span<const OptionSpec> optionSpecs() { return specs; }

std::vector<std::string> parseOptions(std::string_view text, Options& options) {
  std::vector<std::string> problems;
  std::vector<std::string_view> names;
  for (const OptionSpec& spec : specs) names.push_back(spec.name);
  while (!text.empty()) {
    const std::string_view typed = text.substr(0, text.find_first_of("=:"));
    text.remove_prefix(typed.size());
    const std::string name = optionName(typed);
    const auto* spec = std::find_if(specs.begin(), specs.end(), [&](const OptionSpec& s) { return s.name == name; });
    try {
      std::string value = spec != specs.end() && spec->placeholder.empty() ? "1" : "";
      if (text.starts_with('=')) {
        text = trimmed(text.substr(1));
        const bool quoted = text.starts_with('"') || text.starts_with('\'');
        value = takeValue(text);
        if (!quoted) refuseOtherSeparators(value);
      }
      if (spec != specs.end())
        spec->set(options, value);
      else if (!name.empty())
        problems.push_back(
            fmt::format("unknown option '{}'; did you mean '{}'?", trimmed(typed), nearest(name, names)));
    } catch (const std::invalid_argument& error) {
      problems.push_back(fmt::format("option '{}' {}", trimmed(typed), error.what()));
    }
    if (text.starts_with(':')) text.remove_prefix(1);
  }
  return problems;
}

std::string formatOptions(const Options& options) {
  std::string text;
  for (const OptionSpec& spec : specs) {
    const std::string value = spec.get(options);
    if (value == spec.get({})) continue;
    text += fmt::format("{}{}='", text.empty() ? "" : ":", spec.name);
    for (const char letter : value) text.append(letter == '\'' ? 2 : 1, letter);
    text += '\'';
  }
  return text;
}

bool wantsColour(Colour colour, int descriptor) {
  if (colour != Colour::Auto) return colour == Colour::Always;
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && !(refusal && *refusal != 0) && !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace cudnncheck
