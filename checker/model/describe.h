// The model in words, for findings and the log.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "checker/model/call.h"
#include "checker/model/words.h"

namespace cudnncheck {

/// Turns a site into "file.cpp:12". Symbols come from the running process or from a trace.
using SiteNamer = std::function<std::string(Site)>;

/// "tensor descriptor".
std::string_view kindName(ObjectKind kind);
/// "cudnnSetTensor4dDescriptor": the first function in the table that treats this kind of object in that way.
std::string_view functionFor(ObjectKind kind, ObjectUse use);
const Function& creatorOf(ObjectKind kind);
std::string_view placeName(Place place);

/// "half NHWC [32, 8, 3, 3]".
std::string describe(const Tensor& tensor);
/// The part of an RNN that decides its weights.
std::string describeNetwork(const Rnn& rnn);
std::string describe(const Value& value);
inline std::string describe(const Object& object) { return describe(*object.value); }
/// The same, with where it was set.
std::string describe(const Object& object, const SiteNamer& nameSite);

/// An argument with no address and no site: equal for calls that cuDNN treats alike.
std::string describeSetting(const Call& call, const Param& param);
/// "xDesc was A, and is now B", for each setting that two calls have under one name and disagree on.
std::vector<std::string> differences(const Call& earlier, const Call& now);
/// "0x7f00, device memory of GPU 0, room for 64 bytes, needs 32".
std::string describePointer(const Argument& argument);
/// An argument as it was passed: an enum by name, a descriptor expanded, a pointer with its kind and room.
std::string describeArgument(const Call& call, const Param& param, const SiteNamer& nameSite);
/// What the call wrote through a result argument.
std::string describeResult(const Call& call, const Param& param);

}  // namespace cudnncheck
