// `cudnncheck run`: starts a program under the preload, and collects what its processes found.
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <set>
#include <sstream>

#include "checker/tally.h"
#include "reports/json.h"
#include "reports/results_folder.h"
#include "reports/text.h"
#include "runner/child.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = fs::absolute(fs::temp_directory_path()) / "cudnncheck-XXXXXX";
    if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

fs::path preloadPath(const fs::path& scratch) {
  fs::path library = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/libcudnncheck.so";
  if (!fs::exists(library)) throw UsageError(fmt::format("{} is missing", library.string()));
  if (library.string().find_first_of(" :") == std::string::npos) return library;
  fs::create_symlink(library, scratch / library.filename());  // LD_PRELOAD has no way to quote those
  return scratch / library.filename();
}

void prepareEnvironment(Options options, const fs::path& results) {
  if (!options.log.empty()) {
    options.log = fs::absolute(options.log);
    writeFile(options.log, "");  // the processes append
  }
  if (!options.trace.empty()) {
    options.trace = fs::absolute(options.trace);
    std::error_code error;
    fs::create_directories(options.trace, error);
    if (error) throw UsageError(fmt::format("cannot create the folder {}: {}", options.trace, error.message()));
  }
  options.json.clear();                            // ours to write, for all processes together
  const char* others = std::getenv("LD_PRELOAD");  // they stay first: AddressSanitizer insists on that
  const std::string preload =
      fmt::format("{}{}{}", others ? others : "", others ? ":" : "", preloadPath(results).string());
  setenv("LD_PRELOAD", preload.c_str(), 1);
  setenv(optionsVariable, formatOptions(options).c_str(), 1);
  setenv(resultsFolderVariable, results.c_str(), 1);
}

Report readProcessResults(fs::path path) {
  std::ostringstream text;
  text << openForReading(path).rdbuf();
  Report report = parseReport(text.str());
  const auto tally = std::make_unique<Tally>();
  openForReading(path.replace_extension(resultsTallySuffix)).read(reinterpret_cast<char*>(tally.get()), sizeof(Tally));
  tally->copyTo(report);
  return report;
}

Report collectResults(const fs::path& folder) {
  Report all;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (path.extension() != resultsReportSuffix) continue;
    try {
      all.merge(readProcessResults(path));
    } catch (const std::exception& error) {
      all.caveats.insert(fmt::format("The results of one process are lost: {}", error.what()));
    }
  }
  return all;
}

}  // namespace

int runCommand(const Options& options, const std::vector<std::string>& program) {
  checkOutputs(options);
  const TemporaryFolder results;
  prepareEnvironment(options, results.path());
  const Ending ending = runChild(program);
  Report report = collectResults(results.path());
  if (ending.signal != 0)
    report.caveats.insert(
        fmt::format("The program was ended by signal {} ({}).", ending.signal, strsignal(ending.signal)));
  if (report.counts.calls == 0)
    report.caveats.insert(
        "No cuDNN or cuBLAS call was seen, so nothing was checked. A statically linked cuDNN cannot be seen.");
  if (ending.status != 0 && !options.notes) std::cerr << lastRefusalText(report, wantsColour(options.colour));
  std::cerr << summaryText(report, wantsColour(options.colour));
  writeOutputs(options, report);
  return ending.status != 0 ? ending.status : exitStatusOf(options, report);
}

}  // namespace cudnncheck
