// The names of JAX's operations, which XLA tells to a listener of NVTX. While there is one, XLA leaves them out of its
// own profiler's records, so this needs the option jax_names.
#pragma once

#include <string>

namespace cudnncheck {

/// Before XLA is loaded. It does nothing if another tool is NVTX's listener.
void listenToXla();
bool isListeningToXla();

inline constexpr const char* nvtxEntryName = "InitializeInjectionNvtx2";
/// What our dlsym answers when NVTX looks for its listener, or else null. An export would hide that of other tools.
void* nvtxEntryIn(const void* handle, std::string_view name);

/// The one that this thread is running, as in "jit(loss)/jvp(encoder)/conv1/conv_general_dilated", or null. Equal names
/// have one address, and last for good.
const std::string* xlaOperation();

}  // namespace cudnncheck
