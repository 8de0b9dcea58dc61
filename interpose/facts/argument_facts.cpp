#include "checker/model/blas.h"
#include "checker/model/extent.h"
#include "checker/model/updates.h"
#include "interpose/facts/facts.h"

namespace cudnncheck {
namespace {

/// The pointer mode says on which side they should be, and there the question is cheapest.
void readBlasScalar(const Call& call, Argument& argument, const Driver* driver) {
  const auto onDevice = scalarsAreOnDevice(call);
  if (onDevice == false) readScalar(argument);
  if (onDevice == true && driver)
    argument.memory = DeviceLocator(*driver, call.device).locate(argument.bits, argument.used ? -1 : 0, call);
}

/// The length of one may follow from the contents of another.
[[gnu::noinline]] void readUncountedArrays(OwnedCall& call) {
  for (const bool isSecondRound : {false, true})
    for (const Param& param : call.function->arrays) {
      Argument& argument = call[param];
      if (param.role != Role::HostArray || call.function->countedArrays.has(param) ||
          (isSecondRound && argument.bytes >= 0))
        continue;
      argument.bytes = bytesOf(call, param);
      if (argument.bits != 0) readArray(argument, param.element, call);
    }
}

void locateDeviceArguments(OwnedCall& call, const Driver& driver) {
  call.device = driver.currentDevice();
  call.deviceReadsHostMemory = driver.readsHostMemory(call.device);
  DeviceLocator locator(driver, call.device);
  for (const size_t index : call.function->deviceData.places())
    if (Argument& argument = call.arguments[index]; argument.bits != 0)
      locator.locateBuffer(argument, argument.used ? argument.bytes : 0, call);
  if (const Dropout* dropout = call.dropout ? call.dropout->get<Dropout>() : nullptr)
    call.arguments[1].memory = locator.locate(dropout->states, dropout->stateBytes, call);
}

}  // namespace

void gatherSettings(OwnedCall& call) {
  for (const Param& param : call.function->countedArrays) {
    Argument& array = call[param];
    array.bytes = bytesOfCountedArray(call, param);
    if (array.bits != 0)
      call.function->isBackend() ? readAttributeArray(call, array) : readArray(array, param.element, call);
  }
}

bool gatherMemoryFacts(OwnedCall& call) {
  const Function& function = *call.function;
  for (const size_t index : function.objects.places())
    if (Argument& argument = call.arguments[index];
        !argument.object && argument.bits != 0 && function.params[index].role == Role::Object)
      locateHostData(argument, 1);
  for (const size_t index : function.results.places())
    if (call.arguments[index].bits != 0) locateHostData(call.arguments[index], 1);
  if (function.update == updates::stream && call.arguments[1].bits != 0)
    if (const Driver* driver = Driver::get())
      call.arguments[1].memory.device = driver->deviceOf(call.arguments[1].bits);

  const Driver* driver =
      function.launchesWork() || (function.handle && !function.deviceData.empty()) ? Driver::get() : nullptr;
  if (driver) locateDeviceArguments(call, *driver);
  for (const size_t index : function.scalars.places())
    if (Argument& scalar = call.arguments[index]; scalar.bits != 0)
      function.api == Api::Cublas ? readBlasScalar(call, scalar, driver) : readScalar(scalar);
  if (!call.operands.empty()) gatherOperandFacts(call, driver);
  if (function.bindsTwice) readUncountedArrays(call);
  return function.bindsTwice || call.capturing;
}

}  // namespace cudnncheck
