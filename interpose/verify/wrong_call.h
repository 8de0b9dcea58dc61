// The option save_data: the inputs of a call whose result is wrong.
#pragma once

#include "checker/verify/wrong_call.h"
#include "interpose/hooks/binding.h"
#include "interpose/verify/workplace.h"

namespace cudnncheck::verify {

/// Right after the call and its second run, while its inputs are as they were. `seen` has a wrong output.
WrongCall keepWrongCall(const Call& call, Binding& library, const Job& job, const Observation& seen);

}  // namespace cudnncheck::verify
