// Where the command's own files lie. They are found from the command, so that the tree can be moved.
#pragma once

#include <filesystem>

namespace cudnncheck {

inline std::filesystem::path ownCommand() { return std::filesystem::read_symlink("/proc/self/exe"); }
inline std::filesystem::path ownRoot() { return ownCommand().parent_path().parent_path(); }
inline std::filesystem::path ownPreload() { return ownRoot() / "lib/libcudnncheck.so"; }
/// A worker or a reproducer.
inline std::filesystem::path ownProgram(std::string_view name) { return ownRoot() / "libexec/cudnncheck" / name; }
/// The reproducers' debug information names their sources from here.
inline std::filesystem::path reproducerSourceRoot() { return ownRoot() / "share/cudnncheck"; }

}  // namespace cudnncheck
