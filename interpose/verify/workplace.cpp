#include "interpose/verify/workplace.h"

#include <fmt/format.h>

#include "calling/forward.h"
#include "interpose/device/device_calls.h"
#include "interpose/device/kernel_module.h"
#include "interpose/facts/driver.h"
#include "reference/device/steps.h"

namespace cudnncheck::verify {
namespace {

using reference::Count;

constexpr KernelFile referenceKernelFiles[] = {
#include "reference_kernels.inc"
};
constexpr uint64_t arenaBytes = uint64_t{160} << 20, mostCopiedBytes = uint64_t{112} << 20;

constexpr uint64_t padded(uint64_t bytes) { return (bytes + 255) / 256 * 256; }

// A job's memory has its program, its cells, and then the inputs that its call overwrites.
uint64_t cellsOf(const Job& job) { return job.memory + padded(sizeof(reference::Program)); }
uint64_t cellBytesOf(const Job& job) { return job.effort ? padded(job.effort->cells * sizeof(reference::Cell)) : 0; }

struct Copies {
  uint32_t inputs = 0;
  uint64_t bytes = 0;
};

/// The overwritten inputs that are not too large to keep.
Copies copiesFor(const BoundCall& bound) {
  Copies copies;
  for (size_t place = 0; bound.toKeep >> place != 0; ++place) {
    const uint64_t bytes = copies.bytes + padded(bytesOf(bound, place));
    if ((bound.toKeep >> place & 1) != 0 && bytes <= mostCopiedBytes) copies = {copies.inputs | 1U << place, bytes};
  }
  return copies;
}

/// Calls `visit` with the place of each input that is kept, the address of its copy and its size.
template <class Visit>
[[gnu::always_inline]] inline void forEachCopy(const Job& job, const Visit& visit) {
  uint64_t address = cellsOf(job) + cellBytesOf(job);
  for (size_t place = 0; job.copied >> place != 0; ++place) {
    if ((job.copied >> place & 1) == 0) continue;
    const uint64_t bytes = bytesOf(*job.bound, place);
    visit(place, address, bytes);
    address += padded(bytes);
  }
}

CUstream streamOf(const Job& job) { return fromWord<CUstream>(job.bound->stream); }

[[gnu::hot]] bool launchKernel(CUfunction kernel, Count teams, Count rows, const Job& job,
                               std::array<void*, 2> parameters) {
  return DeviceCalls::get().launch(kernel, static_cast<unsigned>(std::max<Count>(teams, 1)),
                                   static_cast<unsigned>(rows), 1U, unsigned{reference::teamSize}, 1U, 1U, 0U,
                                   streamOf(job), parameters.data(), nullptr) == CUDA_SUCCESS;
}

}  // namespace

struct Workplace::HostMemory {
  reference::Bits notices[mostJobs];
  reference::Outcome published[mostJobs];
  reference::Program programs[programSlots];
};

struct Workplace::DeviceMemory {
  struct Zeroed {
    reference::Outcome outcomes[mostJobs];
    reference::Spare spare;
  } zeroed;
  alignas(256) std::byte arena[arenaBytes];
};

[[gnu::cold, gnu::noinline]] Workplace::Workplace() {
  const BesideCaptures besideCaptures;
  whyUnusable_ = prepare();
}

std::string_view Workplace::prepare() {
  constexpr int64_t leastFree = int64_t{512} << 20;
  constexpr std::string_view lacksMemory = "the GPU had less than 512 MiB free";
  const DeviceCalls& calls = DeviceCalls::get();
  if (Driver::get()->freeBytes() < leastFree) return lacksMemory;
  CUmodule module = loadKernels(referenceKernelFiles);
  for (const auto& [kernel, name] : {std::pair{&scan_, "cudnncheck_scan"},
                                     {&shortScan_, "cudnncheck_short_scan"},
                                     {&twoScans_, "cudnncheck_two_scans"},
                                     {&align_, "cudnncheck_align"},
                                     {&recur_, "cudnncheck_recur"},
                                     {&stages_, "cudnncheck_stages"},
                                     {&compare_, "cudnncheck_compare"}})
    if (!module || calls.findKernel(kernel, module, name) != CUDA_SUCCESS)
      return "the kernels of cudnncheck could not be loaded";

  CUdeviceptr pagesOnDevice = 0, memory = 0;
  void* pages = calls.pinNewPages(sizeof(HostMemory), pagesOnDevice);
  if (!pages) return "host memory could not be pinned";
  CUstream own = nullptr;  // the program's may be waiting for the host
  if (calls.allocate(&memory, sizeof(DeviceMemory)) != CUDA_SUCCESS ||
      calls.createStream(&own, unsigned{CU_STREAM_NON_BLOCKING}) != CUDA_SUCCESS)
    return lacksMemory;
  const bool isZeroed = calls.fill(memory, uint8_t{0}, sizeof(DeviceMemory::Zeroed), own) == CUDA_SUCCESS &&
                        calls.synchronize(own) == CUDA_SUCCESS;
  calls.destroyStream(own);
  host_ = static_cast<HostMemory*>(pages);
  hostOnDevice_ = fromWord<HostMemory*>(pagesOnDevice);
  device_ = fromWord<DeviceMemory*>(memory);

  CUdevice device = 0;
  std::array<char, 96> name{}, bus{};
  calls.currentDevice(&device);
  calls.deviceAttribute(&multiprocessors_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  calls.deviceName(name.data(), static_cast<int>(name.size()), device);
  calls.deviceBus(bus.data(), static_cast<int>(bus.size()), device);
  gpu_ = fmt::format("GPU {} ({}, PCI {})", device, name.data(), bus.data());
  return isZeroed ? "" : refusedLaunch;
}

[[gnu::hot]] void Workplace::placeProgram(Job& job, uint64_t oldest) {
  constexpr size_t neighbours = 4;
  const Configuration& configuration = *job.bound->configuration;
  host_->notices[job.sequence % mostJobs] = 0;
  if (!configuration.reference.compiled) return;
  const auto candidates =
      std::span(slots_).subspan(configuration.number % (programSlots / neighbours) * neighbours, neighbours);
  auto slot = std::ranges::find(candidates, configuration.number, &ProgramSlot::configuration);
  const bool isThere = slot != candidates.end();
  if (!isThere) slot = std::ranges::min_element(candidates, {}, &ProgramSlot::lastJob);
  if (!isThere && slot->lastJob >= oldest) return;
  const ptrdiff_t place = &*slot - slots_.data();
  if (!isThere) host_->programs[place] = configuration.reference.compiled->program;
  *slot = {configuration.number, job.sequence};
  job.program = &hostOnDevice_->programs[place];
}

bool Workplace::hasRoomFor(const BoundCall& bound) const {
  // The end of the ring may go unused.
  return released_ == reserved_ ||
         reserved_ - released_ + 2 * (copiesFor(bound).bytes + Effort::mostCells * sizeof(reference::Cell)) <
             arenaBytes;
}

bool Workplace::reserveMemory(Job& job) {
  const auto [copied, copiedBytes] = copiesFor(*job.bound);
  const uint64_t bytes = padded(sizeof(reference::Program)) + cellBytesOf(job) + copiedBytes;
  const uint64_t start =
      reserved_ % arenaBytes + bytes > arenaBytes ? (reserved_ / arenaBytes + 1) * arenaBytes : reserved_;
  if (released_ == reserved_) released_ = reserved_ = start;
  if (start + bytes - released_ > arenaBytes) return false;
  job.memory = toWord(&device_->arena[start % arenaBytes]);
  job.arenaEnd = reserved_ = start + bytes;
  job.copied = copied;
  return true;
}

[[gnu::hot]] bool Workplace::keepInputs(const Job& job) {
  bool isKept = true;
  forEachCopy(job, [&](size_t place, uint64_t copy, uint64_t bytes) {
    const reference::BufferRole& role = job.bound->configuration->reference.buffers[place];
    if (!role.isOwn)
      isKept &= DeviceCalls::get().copy(copy, job.bound->buffers[place].address, bytes, streamOf(job)) == CUDA_SUCCESS;
    if (!role.contents.empty())
      isKept &= DeviceCalls::get().copyToDevice(copy, role.contents.data(), bytes, streamOf(job)) == CUDA_SUCCESS;
  });
  return isKept;
}

[[gnu::hot]] reference::Run Workplace::runFor(const Job& job) const {
  const BoundCall& bound = *job.bound;
  const uint64_t place = job.sequence % mostJobs;
  reference::Run run{.bufferCount = static_cast<int>(bound.buffers.size()),
                     .isRecomputed = job.effort.has_value(),
                     .isPadded = bound.configuration->reference.isPadded,
                     .isMeasured = job.effort || job.keepsMagnitude,
                     .seed = reference::scrambled(0, job.sequence),
                     .original = job.program,
                     .spare = &device_->zeroed.spare,
                     .outcome = &device_->zeroed.outcomes[place],
                     .published = &hostOnDevice_->published[place],
                     .notice = &hostOnDevice_->notices[place]};
  std::ranges::copy(bound.buffers, run.buffers);
  std::ranges::copy(bound.scalars, run.scalars);
  for (int input = 0; job.lostInputs() >> input != 0; ++input)
    if ((job.lostInputs() >> input & 1) != 0) run.buffers[input].span = 0, run.buffers[input].isScanned = false;
  forEachCopy(job, [&](size_t input, uint64_t copy, uint64_t /*bytes*/) { run.buffers[input].address = copy; });
  for (int buffer = 0; buffer < run.bufferCount; ++buffer)
    if (run.buffers[buffer].isScanned && (run.buffers[buffer].isOutput || job.effort))
      run.alwaysScanned |= 1U << buffer;
  if (!job.effort) return run;
  const reference::Program& program = bound.configuration->reference.compiled->program;
  run.program = fromWord<reference::Program*>(job.memory);
  run.programBytes = Count{offsetof(reference::Program, instructions)} +
                     program.instructionCount * Count{sizeof(reference::Instruction)};
  run.cellCount = static_cast<Count>(job.effort->cells);
  run.cells = fromWord<reference::Cell*>(cellsOf(job));
  std::ranges::copy(job.effort->groups, run.groups);
  for (int check = 1; check < program.checkCount; ++check)
    run.firstCells[check] = run.firstCells[check - 1] + run.groups[check - 1] * program.checks[check - 1].cellsPerGroup;
  return run;
}

bool Workplace::launchStages(const Job& job, reference::Run& run) const {
  constexpr Count teamsPerMultiprocessor = 12;
  const reference::Compiled& compiled = *job.bound->configuration->reference.compiled;
  const reference::Program& program = compiled.program;
  for (int depth = 0; depth <= std::ranges::max(compiled.depths); ++depth) {
    reference::StageList list{};
    Count count = 0, threads = 0;
    for (int place = 0; place < program.stageCount; ++place) {
      if (compiled.depths[static_cast<size_t>(place)] != depth) continue;
      const reference::Stage& stage = program.stages[place];
      list.stages[count++] = static_cast<unsigned char>(place);
      threads = std::max(threads, run.groups[stage.check] * reference::threadsPerGroup(program, stage));
    }
    const Count teams = std::min((threads - 1) / reference::teamSize + 1, teamsPerMultiprocessor * multiprocessors_);
    if (count != 0 && !launchKernel(stages_, teams, count, job, {&run, &list})) return false;
  }
  return launchKernel(compare_, program.checkCount, 1, job, {&run});
}

[[gnu::hot]] Count Workplace::teamsToScan(const reference::Run& run) const {
  constexpr Count teamsPerMultiprocessor = 3, cellsPerTeam = 1024;
  Count chunks = run.cellCount / cellsPerTeam;
  for (int place = 0; place < run.bufferCount; ++place)
    if (reference::isAlwaysScanned(run, place)) chunks += reference::chunksOf(run.buffers[place]);
  return std::min(chunks, teamsPerMultiprocessor * multiprocessors_);
}

[[gnu::hot]] bool Workplace::launch(const Job& first, const Job& second) const {
  reference::Run firstRun = runFor(first), secondRun = runFor(second);
  return launchKernel(twoScans_, std::max(teamsToScan(firstRun), teamsToScan(secondRun)), 1, second,
                      {&firstRun, &secondRun});
}

[[gnu::hot]] bool Workplace::launch(const Job& job) {
  reference::Run run = runFor(job);
  const bool isScanned = launchKernel(run.bufferCount <= reference::ShortRun::buffers ? shortScan_ : scan_,
                                      teamsToScan(run), 1, job, {&run});
  if (!isScanned || !job.effort) return isScanned;
  std::optional<reference::Alignment> loss = job.bound->configuration->reference.alignment;
  std::optional<reference::Network> network = job.bound->configuration->reference.network;
  if ((!loss || launchKernel(align_, loss->batch, 1, job, {&run, &*loss})) &&
      (!network || launchKernel(recur_, network->batch, 1, job, {&run, &*network})) && launchStages(job, run))
    return true;
  isHalfLaunched_ = true;
  return false;
}

uint64_t Workplace::addressOfInput(const Job& job, size_t place) {
  uint64_t address = job.bound->buffers[place].address;
  forEachCopy(job, [&](size_t input, uint64_t copy, uint64_t /*bytes*/) { address = input == place ? copy : address; });
  return address;
}

[[gnu::hot]] reference::Notice Workplace::noticeOf(const Job& job) const {
  const reference::Bits notice =
      std::atomic_ref(host_->notices[job.sequence % mostJobs]).load(std::memory_order_acquire);
  return static_cast<reference::Notice>(static_cast<unsigned>(notice));
}

float Workplace::largestOf(const Job& job) const {
  return std::bit_cast<float>(static_cast<uint32_t>(host_->notices[job.sequence % mostJobs] >> 32));
}

[[gnu::hot]] const reference::Outcome& Workplace::outcomeOf(const Job& job) const {
  return host_->published[job.sequence % mostJobs];
}

}  // namespace cudnncheck::verify
