#include "interpose/facts/identity.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "installation/inspect.h"
#include "interpose/facts/stacks/debug_info.h"
#include "reports/installation_text.h"
#include "reports/options.h"
#include "reports/typed_words.h"

namespace cudnncheck {

Process identifyProcess(const std::string& job) {
  utsname system{};
  uname(&system);
  Process process{system.nodename, getpid(), executablePath()};
  process.job = job;
  // The innermost launcher first: torchrun and mpirun both run under Slurm.
  for (const auto& [rank, size] : {std::pair{"RANK", "WORLD_SIZE"},
                                   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                   {"SLURM_PROCID", "SLURM_NTASKS"},
                                   {"PMIX_RANK", "PMIX_SIZE"}}) {
    const char *rankText = std::getenv(rank), *sizeText = std::getenv(size);
    if (!rankText || !parseNumber(rankText, 0, mostRanks, process.rank)) continue;
    if (sizeText) parseNumber(sizeText, 1, mostRanks, process.worldSize);
    break;
  }
  return process;
}

std::vector<std::string> describeMachine() { return machineLines(inspectDriver(false)); }

}  // namespace cudnncheck
