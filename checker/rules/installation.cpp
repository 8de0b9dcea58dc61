#include "checker/rules/installation.h"

#include <filesystem>

#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule cudnnMissing{"cudnn-missing", Severity::Error, "No cuDNN can be found or loaded",
                            "Only `cudnncheck doctor` reports this. It looks where the loader does, and among Python's "
                            "packages.",
                            "cuDNN installation guide"};

constexpr Rule sublibraryMissing{
    "sublibrary-missing", Severity::Error, "A part of cuDNN is missing, or cannot be loaded",
    "libcudnn.so only passes calls on to libraries that it opens when they are first needed, and if it cannot, the "
    "call fails or aborts. A program is told only of a part that its call needs.",
    "cuDNN developer guide: Library Configuration; tests/live/test_installation.py"};

constexpr Rule versionsMixed{
    "versions-mixed",
    Severity::Error,
    "The parts of cuDNN are of different versions",
    "The loader finds each part by itself, and takes LD_LIBRARY_PATH before the folder of libcudnn.so. So a system's "
    "cuDNN and a Python package's get mixed. cuDNN notices only some such pairs.",
    "cuDNN API reference: cudnnOpsVersionCheck; tests/live/test_installation.py",
    Reaction::MayAccept};

constexpr Rule helperMissing{
    "cuda-library-missing", Severity::Warning, "NVRTC or cuBLASLt is missing",
    "cuDNN compiles its fused and attention kernels with NVRTC, and runs some matrix products through cuBLASLt. Both "
    "must be of the major version of CUDA that it was built for.",
    "cuDNN support matrix"};

constexpr Rule driverUnusable{"driver-unusable", Severity::Error, "The NVIDIA driver is missing, or does not start",
                              "libcuda.so.1 comes with the driver, not with CUDA or a Python package. A container gets "
                              "it from its host.",
                              "CUDA driver API: cuInit"};

constexpr Rule noGpu{"no-gpu", Severity::Error, "The driver works, and sees no GPU",
                     "CUDA_VISIBLE_DEVICES, a container or a job scheduler may be hiding it.",
                     "CUDA driver API: cuInit"};

constexpr Rule driverTooOld{"driver-too-old", Severity::Error, "The driver is older than the CUDA that cuDNN needs",
                            "A driver serves every CUDA of its own major version or an earlier one.",
                            "CUDA compatibility guide: Minor Version Compatibility"};

constexpr Rule gpuUnsupported{
    "gpu-unsupported", Severity::Error, "This cuDNN has no kernels for the GPU",
    "cuDNN 9.11 and later, and every build for CUDA 13, need compute capability 7.5. Earlier ones of cuDNN 9 need 5.0.",
    "cuDNN support matrix"};

constexpr Rule gpuMemoryFull{"gpu-memory-full", Severity::Error, "The GPU has too little free memory to start cuDNN",
                             "A CUDA context and a handle take some hundred MiB. cuDNN then answers NOT_INITIALIZED or "
                             "INTERNAL_ERROR, with no word of memory.",
                             "cuDNN API reference: cudnnCreate"};

constexpr Rule forkAfterCuda{"fork-after-cuda", Severity::Error, "The process was forked after CUDA had started",
                             "The driver cannot be used in such a child. Asking for the number of GPUs is enough to "
                             "start it.",
                             "CUDA driver API: cuInit; tests/gpu/test_doctor.py"};

constexpr Rule selfTestFailed{"self-test-failed", Severity::Error, "A correct program fails with this cuDNN",
                              "Only `cudnncheck doctor` reports this, when nothing that it knows of explains why a "
                              "convolution, batch norm or RNN fails or differs from its CPU reference.",
                              "The programs in examples/"};

Finding findingOf(const Rule& rule, std::string message, std::string fix, std::vector<std::string> details = {}) {
  Finding finding{std::string(rule.id), rule.severity, {}, {}, std::move(message), std::move(details), std::move(fix)};
  finding.cause = 1;  // one installation is one mistake, whichever call meets it
  return finding;
}

std::string parentOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::optional<Finding> diagnoseStart(const DriverState& driver) {
  constexpr int64_t notInitialized = 3, stub = 34, noDevice = 100, mismatch = 803, cannotGoForward = 804;
  if (!driver.loadError.empty())
    return findingOf(driverUnusable, "There is no NVIDIA driver: libcuda.so.1 cannot be loaded.",
                     "install the driver, or start the container with --gpus all; nvidia-smi must list a GPU.",
                     {"The loader says: " + driver.loadError});
  if (driver.status == notInitialized && driver.isForked)
    return findingOf(
        forkAfterCuda, "This process was forked from one that had already started CUDA.",
        "fork before the first CUDA call, or start the child anew, as Python's start method 'spawn' does.");
  if (driver.status == noDevice || (driver.status == 0 && driver.gpus.empty()))
    return driver.visibleDevices
               ? findingOf(noGpu,
                           fmt::format("CUDA_VISIBLE_DEVICES is '{}', which names no GPU.", *driver.visibleDevices),
                           "unset it, or give it a number that nvidia-smi lists.")
               : findingOf(noGpu, "The driver sees no GPU.",
                           "check that nvidia-smi lists one, and that the container or job was given one.");
  if (driver.status == 0) return std::nullopt;
  std::string fix = "run nvidia-smi, and look into the kernel's log; a restart often mends it.";
  if (driver.status == stub) fix = "take CUDA's stubs folder off LD_LIBRARY_PATH: its libcuda.so is only for linking.";
  if (driver.status == mismatch || driver.status == cannotGoForward)
    fix = "libcuda.so.1 and the kernel module differ: restart after an upgrade, or remove the cuda-compat folder.";
  return findingOf(driverUnusable, fmt::format("The driver does not start: cuInit gives {}.", driver.statusName), fix);
}

std::optional<Finding> diagnoseGpu(const Installation& installation, const DriverState& driver) {
  constexpr int64_t firstWithoutVolta = 91100, cuda13 = 13000, leastFreeBytes = int64_t{512} << 20;
  if (installation.cudaVersion / 1000 > driver.version / 1000)
    return findingOf(driverTooOld,
                     fmt::format("This cuDNN is built for CUDA {}, but the driver goes only up to CUDA {}.",
                                 cudaName(installation.cudaVersion), cudaName(driver.version)),
                     fmt::format("upgrade the driver, or install cuDNN's build for CUDA {}.", driver.version / 1000));
  const Gpu& gpu =
      driver.gpus[static_cast<size_t>(std::clamp<int64_t>(driver.current, 0, std::ssize(driver.gpus) - 1))];
  const int64_t least = installation.version >= firstWithoutVolta || installation.cudaVersion >= cuda13 ? 75 : 50;
  if (installation.version >= cudnn9 && gpu.capability < least)
    return findingOf(
        gpuUnsupported,
        fmt::format("{} has compute capability {}.{}, but cuDNN {} needs {}.{}.", gpu.name, gpu.capability / 10,
                    gpu.capability % 10, versionName(installation.version), least / 10, least % 10),
        gpu.capability >= 50 ? "install cuDNN 9.10 or earlier, for CUDA 12." : "install cuDNN 8.");
  if (gpu.freeBytes >= 0 && gpu.freeBytes < leastFreeBytes)
    return findingOf(
        gpuMemoryFull,
        fmt::format("{} has only {} of its {} MiB free.", gpu.name, gpu.freeBytes >> 20, gpu.totalBytes >> 20),
        "end what holds the memory (nvidia-smi lists it), or create the handle before the large allocations.",
        {"JAX and TensorFlow take most of a GPU's memory as they start, unless told not to."});
  return std::nullopt;
}

std::string componentLine(const Component& part) {
  if (part.path.empty()) return part.name + ": not found";
  return fmt::format("{}: {}, {}", part.name, part.version != 0 ? versionName(part.version) : "version unknown",
                     part.path);
}

std::optional<Finding> diagnoseParts(const Installation& installation) {
  const std::vector<Component>& parts = installation.parts;
  std::vector<std::string> lines, absent, odd;
  const Component* damaged = nullptr;
  for (const Component& part : parts) {
    lines.push_back(componentLine(part));
    if (!part.isNeeded) continue;
    if (part.path.empty()) absent.push_back(part.name);
    if (!damaged && !part.problem.empty()) damaged = &part;
    if (part.version != 0 && installation.version != 0 && part.version != installation.version)
      odd.push_back(fmt::format("{} is {}", part.name, versionName(part.version)));
  }
  const std::string home = parentOf(installation.path);
  if (!absent.empty())
    return findingOf(sublibraryMissing,
                     fmt::format("{} {} missing from {}, and from the loader's path.", joinedWithAnd(absent),
                                 absent.size() == 1 ? "is" : "are", home),
                     "install this cuDNN again, with all its parts in one folder.");
  if (!odd.empty()) {
    const auto isStranger = [&](const Component& part) { return !part.path.empty() && parentOf(part.path) != home; };
    const auto stranger = std::find_if(parts.begin(), parts.end(), isStranger);
    Finding finding = findingOf(
        versionsMixed,
        fmt::format("{}, but {} is {}.", joinedWithAnd(odd), parts.front().name, versionName(installation.version)),
        fmt::format("install one version of cuDNN again in {}.", home), lines);
    if (stranger == parts.end()) return finding;
    finding.fix = fmt::format("put {} before {} in LD_LIBRARY_PATH.", home, parentOf(stranger->path));
    if (stranger->isMissingAtHome) {
      finding.details.push_back(
          fmt::format("{} is missing from {}, so the loader took another.", stranger->name, home));
      finding.fix = fmt::format("install the cuDNN in {} again, with all its parts.", home);
    }
    return finding;
  }
  if (!damaged) return std::nullopt;
  return findingOf(sublibraryMissing, fmt::format("{} cannot be loaded: {}", damaged->path, damaged->problem),
                   "install this cuDNN again, and any library that it needs.");
}

}  // namespace

std::vector<Finding> diagnose(const Installation& installation) {
  std::vector<Finding> findings;
  if (const auto& driver = installation.driver)
    if (const auto found = driver->works() ? diagnoseGpu(installation, *driver) : diagnoseStart(*driver))
      findings.push_back(*found);
  if (installation.path.empty())
    findings.push_back(findingOf(cudnnMissing, "No libcudnn.so is on the loader's path, or among Python's packages.",
                                 "install cuDNN 9, or add its folder to LD_LIBRARY_PATH."));
  else if (!installation.loadError.empty())
    findings.push_back(findingOf(cudnnMissing,
                                 fmt::format("{} cannot be loaded: {}", installation.path, installation.loadError),
                                 "install this cuDNN again."));
  if (const auto found = diagnoseParts(installation)) findings.push_back(*found);
  std::vector<std::string> absent;
  for (const Component& helper : installation.helpers)
    if (helper.isNeeded && !helper.isUsable()) absent.push_back(helper.name);
  if (!absent.empty())
    findings.push_back(findingOf(
        helperMissing, fmt::format("cuDNN cannot load {}, so some of its engines are lost.", joinedWithAnd(absent)),
        fmt::format("install NVRTC and cuBLAS for CUDA {}, and add their folder to LD_LIBRARY_PATH.",
                    installation.cudaVersion / 1000)));
  return findings;
}

Finding reportFailedSelfTest(std::string_view test, std::string_view outcome) {
  return findingOf(
      selfTestFailed, fmt::format("The test '{}' {}.", test, outcome),
      fmt::format("run `cudnncheck repro {}` with CUDNN_LOGLEVEL_DBG=2 for cuDNN's reason, and try another "
                  "version of cuDNN or the driver.",
                  test));
}

void checkInstallation(const Call& call, Findings& out) {
  if (!call.installation) return;
  for (Finding& finding : diagnose(*call.installation)) {
    finding.function = call.function->name;
    finding.site = call.site;
    out.all().push_back(std::move(finding));
  }
}

RuleSet installationRules() {
  return {{&cudnnMissing, &sublibraryMissing, &versionsMixed, &helperMissing, &driverUnusable, &noGpu, &driverTooOld,
           &gpuUnsupported, &gpuMemoryFull, &forkAfterCuda, &selfTestFailed},
          {}};
}

}  // namespace cudnncheck
