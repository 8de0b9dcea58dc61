// How much memory a pointer argument stands for, by its row in the API table.
#pragma once

#include <optional>

#include "checker/model/call.h"

namespace cudnncheck {

int64_t sizeOf(CType type);

/// How the elements of a host array or result are stored.
CType elementOf(const Call& call, const Param& param);

/// The layout of a device buffer or a host array, if the call's other arguments tell it.
std::optional<Tensor> layoutOf(const Call& call, const Param& param);

/// The bytes that the call may touch through any pointer; -1 if unknown.
int64_t bytesOf(const Call& call, const Param& param);

/// Sets each argument's `used` and `bytes`, once its objects are known.
void deriveExtents(Call& call);

/// The buffer whose length this byte count gives, if it is one on the device.
const Param* spaceSizedBy(const Function& function, const Param& size);

/// The descriptor or size argument that gives the extent, if one does.
const Param* extentSource(const Call& call, const Param& param);

/// The type in which cuDNN reads a Scale or HostValue argument.
std::optional<DataType> scalarType(const Call& call, const Param& param);

}  // namespace cudnncheck
