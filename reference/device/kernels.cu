#include "steps.h"

using namespace cudnncheck::reference;

namespace {

__device__ Team thisTeam() { return {threadIdx.x, teamSize, blockIdx.x, gridDim.x}; }

}  // namespace

extern "C" __global__ void __launch_bounds__(teamSize, 3) cudnncheck_scan(const __grid_constant__ Run run) {
  __shared__ Scanned shared;
  scanStep(run, thisTeam(), shared);
}

extern "C" __global__ void __launch_bounds__(teamSize, 3)
    cudnncheck_stages(const __grid_constant__ Run run, const __grid_constant__ StageList list) {
  stageStep(run, list.stages[blockIdx.y], thisTeam());
}

extern "C" __global__ void __launch_bounds__(teamSize) cudnncheck_compare(const __grid_constant__ Run run) {
  __shared__ Scanned shared;
  compareStep(run, thisTeam(), shared);
}

extern "C" __global__ void __launch_bounds__(teamSize)
    cudnncheck_align(const __grid_constant__ Run run, const __grid_constant__ Alignment loss) {
  alignStep(run, loss, thisTeam());
}

extern "C" __global__ void __launch_bounds__(teamSize)
    cudnncheck_recur(const __grid_constant__ Run run, const __grid_constant__ Network network) {
  recurStep(run, network, thisTeam());
}

extern "C" __global__ void __launch_bounds__(teamSize, 3) cudnncheck_short_scan(const __grid_constant__ ShortRun run) {
  __shared__ Scanned shared;
  scanStep(reinterpret_cast<const Run&>(run), thisTeam(), shared);
}

extern "C" __global__ void __launch_bounds__(teamSize, 3)
    cudnncheck_two_scans(const __grid_constant__ PairedRun first, const __grid_constant__ PairedRun second) {
  __shared__ Scanned shared;
  scanStep(reinterpret_cast<const Run&>(first), thisTeam(), shared);
  meet();
  scanStep(reinterpret_cast<const Run&>(second), thisTeam(), shared);
}
