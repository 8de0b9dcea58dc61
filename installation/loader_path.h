// Where the dynamic loader would find a library.
#pragma once

#include <string>
#include <vector>

namespace cudnncheck {

class LoaderPath {
 public:
  /// For a dlopen from that loaded library, or with an empty path from the executable.
  explicit LoaderPath(const std::string& from);
  /// For one from a library that this one opens, which need not be loaded yet.
  [[nodiscard]] LoaderPath through(const std::string& library) const;

  /// Every file of that name, in the loader's order.
  [[nodiscard]] std::vector<std::string> findAll(const std::string& name) const;
  /// The same, behind a loaded library that goes by that name. Empty if there is none.
  [[nodiscard]] std::string find(const std::string& name) const;

 private:
  std::vector<std::string> folders_;
  size_t ownFolders_ = 0;  // those before the cache's and the system's
};

/// The path of the loaded library that goes by that name, or nothing.
std::string loadedAs(const std::string& name);

}  // namespace cudnncheck
