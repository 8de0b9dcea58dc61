// The half that runs on every call. learn_repeat.cpp decides what is kept.
#include "interpose/repeats/repeat_cache.h"

#include "checker/model/prefetch.h"
#include "interpose/facts/locate.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/repeats/outcome.h"
#include "interpose/verify/configuration.h"

namespace cudnncheck {

RepeatCache::RepeatCache(Pipeline& pipeline, Recorder& recorder, uint32_t thread, Options options)
    : checker_(pipeline.checker()),
      thread_(thread),
      isRecording_(recorder.isOn()),
      readsDetails_(isRecording_ || options.listsCalls || options.hasAttachments),
      options_(options),
      pipeline_(pipeline),
      recorder_(recorder) {}

/// Of the calls to come, one pointer further for each call that they get nearer.
[[gnu::hot, gnu::noinline]] void RepeatCache::prefetchDetails() {
  const auto detailsAfter = [&](size_t others) -> const Details* {
    const Repeat* repeat = repeats_.expectedAfter(others);
    return repeat && (isRecording_ || options_.listsCalls || repeat->hasBuffers()) ? repeat->details.get() : nullptr;
  };
  if (const Details* later = detailsAfter(2)) {
    prefetch(later);
    if (isRecording_) prefetch(&later->records);
  }
  if (const Details* soon = options_.hasAttachments ? detailsAfter(1) : nullptr; soon && soon->attachments.verified)
    prefetch(std::span(soon->attachments.verified.get(), 1));
  const Details* next = detailsAfter(0);
  if (!next) return;
  if (const verify::BoundCall* verified = next->attachments.verified.get(); verified && verified->configuration) {
    prefetch(std::span(verified->configuration.get(), 1));
    prefetch(std::span(verified->buffers));
  }
  for (const void* part :
       std::initializer_list<const void*>{next->attachments.profiled.get(), next->listing.example.get(),
                                          isRecording_ ? next->records.data() : nullptr})
    if (part) prefetch(part);
}

[[gnu::hot, gnu::noinline, gnu::flatten]] bool RepeatCache::isMemoryUnchanged(const Repeat& repeat,
                                                                              const KeyLayout& layout,
                                                                              const Word* arguments, Site site) const {
  DeviceLocator locator(*driver_, device_);
  uint64_t hash = 0;
  for (const size_t place : CallKey::placesIn(repeat.located)) {
    const uint64_t address = layout.step == Step::Run ? static_cast<uint64_t>(key_.addresses[place]) : arguments[place];
    if (const uint64_t known = hashOfKnownTensor(address)) {
      hash += known;
      continue;
    }
    const std::optional<Memory> memory = locator.findAllocated(address, 0);
    if (!memory) return false;
    hash += hashOf(address, *memory, hashOfTensorsAt(address, *memory, site));
  }
  return hash % (uint64_t{1} << memoryHashBits) == repeat.memory;
}

/// If another thread is inside, the pipeline has something to say.
[[gnu::always_inline]] inline bool RepeatCache::occupy(const Repeat& repeat, const KeyLayout& layout,
                                                       const Function& function, Site site) {
  if (repeat.handle->enter({thread_, site, &function}).thread != 0) return false;
  if (layout.step != Step::Run) return true;
  const uint64_t plan = key_.serials[1];
  enteredPlan_ = &checker_.occupancyOfPlan(plan);
  return enteredPlan_->enter({thread_, site, &function, plan}).plan != plan;
}

[[gnu::always_inline]] inline void RepeatCache::applyEffect(const Repeat& repeat, const KeyLayout& layout,
                                                            const Word* arguments, Site site) {
  ObjectStore& objects = checker_.objects();
  const Word address = arguments[repeat.target];
  if (repeat.effect == Effect::Create)
    return objects.create(peek(address, sizeof(Word)), static_cast<ObjectKind>(repeat.kind), repeat.nextValue, site);
  const uint64_t serial = key_.serials[repeat.target];
  if (repeat.effect == Effect::Destroy) return objects.destroy(address, serial, repeat.nextValue, site);
  objects.change(address, serial, repeat.nextValue, repeat.effect == Effect::ChangeAndPlace ? site : 0);
  if (const auto attribute = static_cast<Attribute>(layout.step == Step::Set ? arguments[1] : 0);
      holdsPackAddresses(attribute))
    objects.setPackAddresses(address, serial, attribute, {key_.addresses.data(), key_.addressCount});
}

[[gnu::hot, gnu::flatten]] bool RepeatCache::enter(const KeyLayout& layout, const Function& function,
                                                   const Word* arguments, Site site, uint64_t seed) {
  key_.key = 0;
  if (!layout.isUsable || (layout.launchesWork && !driver_)) [[unlikely]]
    return false;
  if (layout.launchesWork) seed = mixed(seed, device_ = driver_->currentDevice());
  key_.read(layout, arguments, mixed(seed, site), checker_.objects());
  const Repeat* repeat = key_.key != 0 ? repeats_.findNext(key_.key) : nullptr;
  if (!repeat) [[unlikely]]
    return false;
  if (layout.step == Step::Run) prefetch(&checker_.occupancyOfPlan(key_.serials[1]));
  if (readsDetails_) [[unlikely]]
    prefetchDetails();
  if (repeat->hasBuffers() && !isMemoryUnchanged(*repeat, layout, arguments, site)) return false;
  const auto lock = lockIfRecording();
  if (!checker_.history().isUnchanged({repeat->historyParts, repeat->historyRevisions})) [[unlikely]]
    return false;
  if (repeat->handle && !occupy(*repeat, layout, function, site)) return false;

  entered_ = repeat;
  if (isRecording_) [[unlikely]] {
    const Details& details = *repeat->details;
    callNumber_ = recorder_.enteredAgain(compact::Record(details.records).first(details.entryWords),
                                         {arguments, layout.argumentCount},
                                         {key_.addresses.data(), layout.step == Step::Set ? key_.addressCount : 0});
  }
  if (repeat->effect == Effect::Destroy) applyEffect(*repeat, layout, arguments, site);
  return true;
}

[[gnu::hot, gnu::flatten]] bool RepeatCache::leave(const KeyLayout& layout, const Word* arguments, Site site,
                                                   Word result) {
  const Repeat& repeat = *entered_;
  const auto lock = lockIfRecording();
  if (repeat.handle) repeat.handle->leave(thread_);
  if (layout.step == Step::Run) enteredPlan_->leave(thread_);
  // An object counts as destroyed whatever the call returns.
  if (outcomeOf(layout, arguments, result) != repeat.outcome && repeat.effect != Effect::Destroy) return false;

  if (isRecording_) [[unlikely]] {
    const bool creates = repeat.effect == Effect::Create;
    const auto made = static_cast<int64_t>(creates ? peek(arguments[repeat.target], sizeof(Word)) : 0);
    recorder_.returnedAgain(compact::Record(repeat.details->records).subspan(repeat.details->entryWords), callNumber_,
                            {&made, creates ? 1U : 0U});
  }
  if (repeat.effect != Effect::None && repeat.effect != Effect::Destroy) applyEffect(repeat, layout, arguments, site);
  checker_.countRepeat(thread_,
                       {1, layout.step != Step::None ? 1U : 0U, repeat.pointers, repeat.pointers, repeat.exactPointers,
                        repeat.runsLoadedPlan, 0, repeat.tensorPointers},
                       layout.launchesWork);
  if (options_.listsCalls && repeat.details->listing.example) [[unlikely]]
    pipeline_.listAgain(repeat.details->listing);
  return true;
}

}  // namespace cudnncheck
