// What the program does through the CUDA driver, outside cuDNN and cuBLAS. Only the option deep sees it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "checker/model/call.h"

namespace cudnncheck {

enum class EventKind : uint8_t {
  Start,  // from here on, nothing is missed
  Stop,
  Allocate,
  AllocateUnfollowed,  // memory whose contents can change unseen
  Free,
  Copy,         // also a memset, which has no source; either side is 0 if it is not on the device
  Launch,       // of a kernel
  UnknownWork,  // that may write anywhere
  CreateStream,
  DestroyStream,
  Record,
  Wait,
  DestroyEvent,
  AwaitStream,
  AwaitEvent,
  AwaitAll,  // or an ordering that cannot be followed
  Settle,    // cudnncheck has waited for the stream, which orders nothing for the program
  BeginCapture,
  EndCapture,
  Instantiate,
  ForgetGraph,
  LaunchGraph,
  Fault,      // with a stream if it came before the scan that was begun there had ended
  BeginScan,  // behind the call that the thread `source` is in. Its results come later, and only one runs at a time
  EndScan,    // only if an output is not finite: with its results, and the call's whole stack
};

/// As a trace spells them.
inline constexpr std::array<std::string_view, 25> eventNames{
    "start",        "stop",         "allocate",      "allocate_unfollowed", "free",
    "copy",         "launch",       "unknown_work",  "create_stream",       "destroy_stream",
    "record",       "wait",         "destroy_event", "await_stream",        "await_event",
    "await_all",    "settle",       "begin_capture", "end_capture",         "instantiate",
    "forget_graph", "launch_graph", "fault",         "begin_scan",          "end_scan"};

/// A stream is known by its handle, but for these.
inline constexpr uint64_t legacyStream = 1;
inline uint64_t streamOf(uint64_t handle, uint32_t thread, bool perThreadIsDefault = false) {
  constexpr uint64_t perThreadHandle = 2;
  if (handle == perThreadHandle || (handle == 0 && perThreadIsDefault)) return uint64_t{thread} << 2 | perThreadHandle;
  return handle == 0 ? legacyStream : handle;
}

struct KernelPointer {
  uint32_t position = 0;
  uint64_t address = 0;
  bool isConst = false;
  bool isOutOfReach = false;  // plain host memory
};

struct Event {
  EventKind kind{};
  std::string name;  // of the driver's function, the kernel, or the error
  Site site = 0;
  uint64_t stream = 0;
  uint64_t target = 0;  // an address, an event, or a graph
  uint64_t source = 0;  // an address, or the graph that is instantiated
  int64_t bytes = 0;
  bool blocks =
      false;  // a copy, a free or AwaitAll: the host really waits. A stream: it takes turns with the legacy stream
  std::vector<KernelPointer> pointers;
  std::vector<PlacedScan> scans;
};

}  // namespace cudnncheck
