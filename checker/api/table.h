#pragma once

#include <span>
#include <string_view>

#include "checker/api/function.h"

namespace cudnncheck {

/// Every function that cudnncheck knows, indexed by Function::id. Built on first use and never destroyed.
std::span<const Function> apiTable();

const Function* findFunction(std::string_view name);

}  // namespace cudnncheck
