#include "reports/installation_text.h"

#include <fmt/format.h>

#include <filesystem>

#include "checker/api/status.h"

namespace cudnncheck {

std::vector<std::string> machineLines(const DriverState& driver) {
  if (!driver.works()) return {};
  std::vector<std::string> lines{"Driver for CUDA " + cudaName(driver.version)};
  for (const Gpu& gpu : driver.gpus) {
    lines.push_back(fmt::format("GPU {}: {}, compute capability {}.{}, {} MiB", lines.size() - 1, gpu.name,
                                gpu.capability / 10, gpu.capability % 10, gpu.totalBytes >> 20));
    if (gpu.freeBytes >= 0) lines.back() += fmt::format(", {} free", gpu.freeBytes >> 20);
  }
  return lines;
}

std::vector<std::string> componentLines(const Installation& installation) {
  const auto lineOf = [](const Component& part) {
    if (part.path.empty()) return part.name + ": not found";
    return fmt::format("{}: {}{}{}", part.name, part.version != 0 ? versionName(part.version) + ", " : "", part.path,
                       part.problem.empty() ? "" : ", which cannot be loaded");
  };
  const std::filesystem::path home = std::filesystem::path(installation.path).parent_path();
  std::vector<std::string> lines;
  for (const Component& part : installation.parts) {
    std::error_code absent;
    const bool isInLine = part.isUsable() && (part.version == 0 || part.version == installation.version) &&
                          std::filesystem::equivalent(std::filesystem::path(part.path).parent_path(), home, absent);
    if (!isInLine) lines.push_back(lineOf(part));
  }
  if (const size_t inLine = installation.parts.size() - lines.size())
    lines.insert(lines.begin(),
                 fmt::format("{} of {} sub-libraries in order, in the same folder", inLine, installation.parts.size()));
  for (const Component& helper : installation.helpers) lines.push_back(lineOf(helper));
  return lines;
}

}  // namespace cudnncheck
