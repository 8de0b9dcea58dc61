// The life of handles and descriptors.
#include "checker/model/occupancy.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule usedAfterDestroy{
    "used-after-destroy",
    Severity::Error,
    "A handle or descriptor is used after it was destroyed",
    "cuDNN reads the freed object without noticing, so the call may fail, crash or use stale settings. It cannot be "
    "seen once a new object of the same kind has been given the same address.",
    "cuDNN API reference: the cudnnDestroy functions",
    Reaction::MayAccept};

constexpr Rule destroyedTwice{
    "destroyed-twice",
    Severity::Error,
    "A handle or descriptor is destroyed a second time",
    "cuDNN frees it again, which corrupts the heap. The usual cause is a C++ wrapper that was copied.",
    "cuDNN API reference: cudnnDestroyRNNDescriptor, cudnnDestroyAttnDescriptor",
    Reaction::MayAccept};

constexpr Rule neverSet{
    "descriptor-never-set",
    Severity::Error,
    "A descriptor is used before it was set",
    "A new descriptor holds zeros. cuDNN refuses most such calls, and runs the rest with whatever setting 0 stands "
    "for. An LRN descriptor has usable defaults and is exempt.",
    "cuDNN API reference: the cudnnCreate...Descriptor functions",
    Reaction::MayAccept};

constexpr Rule wrongKind{
    "wrong-object-kind",
    Severity::Error,
    "An object of another kind is passed",
    "cuDNN does not check what a descriptor is, and reads its bytes as the kind that it expects. C and C++ need a "
    "cast to get here; other languages' bindings do not.",
    "The parameter types in cuDNN's headers",
    Reaction::MayAccept};

constexpr Rule notAnObject{
    "not-an-object",
    Severity::Error,
    "A handle or descriptor argument is no cuDNN object",
    "The address is on the stack, on the device or not mapped, where cuDNN never puts an object. The variable is "
    "uninitialised, or its address was passed in place of its value.",
    "The parameter types in cuDNN's headers",
    Reaction::MayAccept};

constexpr Rule sharedHandle{
    "handle-shared-by-threads",
    Severity::Error,
    "Two threads use one handle at the same time",
    "A handle holds a stream and scratch state with no lock. Passing it from thread to thread is fine; only calls "
    "that launch work, change the stream or destroy the handle, and that really overlap in time, are reported.",
    "cuDNN developer guide: Thread Safety",
    Reaction::CannotSee};

/// A descriptor that may be NULL matters only if some pointer that it describes is not.
bool describesNothing(const Call& call, const Param& descriptor) {
  if (descriptor.presence == Presence::Required) return false;
  return std::none_of(call.params().begin(), call.params().end(), [&](const Param& data) {
    return data.isSizedBy(descriptor) && call[data].used && call[data].bits != 0;
  });
}

void reportDestroyed(const Param& param, const Object& object, Findings& out) {
  if (param.use == ObjectUse::Destroy)
    out.add(destroyedTwice, "{} was already destroyed at {}.", param, out.siteName(object.destroyedAt))
        .fix("destroy it once; if a class owns it, make that class move-only.");
  else
    out.add(usedAfterDestroy, "{} was destroyed at {}.", param, out.siteName(object.destroyedAt))
        .fix("destroy it after its last use, or create a new one.");
}

void checkKnownObject(const Call& call, const Param& param, const Object& object, Findings& out) {
  if (object.state == ObjectState::Destroyed)
    reportDestroyed(param, object, out);
  else if (object.kind != param.object && !param.listsSteps())
    out.add(wrongKind, "{} is {}, but {} is needed.", param, withArticle(kindName(object.kind)),
            withArticle(kindName(param.object)))
        .fix("check the order of the arguments, and that the {} meant here was not destroyed.", kindName(param.object));
  else if (object.state == ObjectState::Blank && param.use == ObjectUse::Read && !describesNothing(call, param))
    out.add(neverSet, "{} was created but never set.", param)
        .fix("set it first, for example with {}.", functionFor(object.kind, ObjectUse::Set));
  else
    return;
  out.blame(param).cause(object.serial);
  out.detail("The {} was created at {}.", kindName(object.kind), out.siteName(object.createdAt));
}

void checkObjects(const Call& call, Findings& out) {
  for (const Param& param : call.function->objects) {
    const Argument& argument = call[param];
    if (!param.isDescriptor() || !argument.used || argument.bits == 0) continue;
    if (argument.object) {
      checkKnownObject(call, param, *argument.object, out);
      continue;
    }
    const Place place = argument.memory.place;
    if (param.listsSteps() || place == Place::Unknown || place == Place::Host || describesNothing(call, param))
      continue;
    out.add(notAnObject, "{} is {:#x}, which is {} memory and not {}.", param, argument.bits, placeName(place),
            withArticle(kindName(param.object)))
        .blame(param)
        .fix("create it first, and pass the value that cuDNN returned, not the variable's address.");
  }
}

void checkHandleIsFree(const Call& call, Findings& out) {
  if (call.rival.thread == 0) return;
  out.add(sharedHandle, "Thread {} uses handle while thread {} is still inside a call with it.", call.thread,
          call.rival.thread)
      .blame("handle")
      .cause(call["handle"].object->serial)
      .detail("The other call is {} at {}.", call.rival.function->name, out.siteName(call.rival.site))
      .show("handle")
      .fix("give each thread its own handle, or hold a lock around every use of this one.");
}

}  // namespace

RuleSet objectRules() {
  return {{&usedAfterDestroy, &destroyedTwice, &neverSet, &wrongKind, &notAnObject, &sharedHandle},
          {{Stage::Before, checkObjects, takes<Role::Object>}, {Stage::Before, checkHandleIsFree, occupiesHandle}}};
}

}  // namespace cudnncheck
