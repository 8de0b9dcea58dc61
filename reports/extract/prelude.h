#pragma once

#include <string>

namespace cudnncheck::extract {

/// The includes and the helpers that those statements use.
std::string preludeFor(std::string_view statements);

}  // namespace cudnncheck::extract
