// The inputs of a call with a wrong result: their file, and the statements that load them and judge the result.
#pragma once

#include "checker/verify/wrong_call.h"
#include "reports/extract/statements.h"

namespace cudnncheck::extract {

/// Each input in turn, as runs: an offset, a length, and that many bytes. An empty run ends it, and the rest is zeros.
/// Offsets and lengths have 8 bytes.
std::string dataFileOf(const WrongCall& wrong);

// `call` is the wrong call as a trace has it. These throw CannotRebuild.
void addLoading(const WrongCall& wrong, const Call& call, Statements& out);
void addJudging(const WrongCall& wrong, const Call& call, Statements& out);

}  // namespace cudnncheck::extract
