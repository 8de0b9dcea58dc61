// What the calls of the graph API do to backend descriptors.
#pragma once

#include "checker/model/graph/graph.h"
#include "checker/model/owned_call.h"
#include "checker/model/settings.h"

namespace cudnncheck {

/// The descriptor that a call builds or reads.
inline const Backend* targetOf(const Settings& call) { return call.get<Backend>(arg::descriptor); }
inline Attribute attributeOf(const Settings& call) { return call.choice<Attribute>(arg::attributeName); }
inline AttributeType attributeTypeOf(const Settings& call) { return call.choice<AttributeType>(arg::attributeType); }
/// Whether the array of a call that sets or gets an attribute holds handles or descriptors.
bool listsObjects(const Settings& call);
/// Whether it is a step in the search for a plan, which is meant to be tried and to fail.
bool isSearchStep(const Settings& call);

/// Whether its failure may only follow from that of an earlier call.
bool followsEarlierMistake(const Call& call);

/// What goes unchecked because cuDNN has accepted a descriptor or an attribute that the table lacks. Empty if nothing.
std::string caveatOnUnknown(const Call& call);

/// Sets the call's graph, and makes an operand of each object in its array. Facts that they have are kept.
void bindDescriptor(OwnedCall& call);

/// The layout that a variant pack gives to that UID in place of the plan's. Of rank 0 if that cannot be read.
std::optional<Tensor> overridingLayout(const Backend& pack, int64_t uid, DataType type);

/// What cudnnBackendGetAttribute has made of the descriptor at that place in its array. Nothing if it is as it was.
std::optional<Backend> filledBackend(const Call& call, size_t place, bool keepsRecipe);

/// A descriptor with the addresses that a variant pack holds put back among its settings, to be shown or made again.
Backend withAddresses(const Object& object);

}  // namespace cudnncheck
