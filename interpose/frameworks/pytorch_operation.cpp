#include "interpose/frameworks/pytorch_operation.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "checker/model/flat_table.h"
#include "checker/model/hash.h"
#include "checker/model/locks.h"
#include "interpose/facts/host_memory.h"
#include "interpose/frameworks/autograd_node.h"
#include "interpose/frameworks/python_frames.h"
#include "interpose/frameworks/pytorch_blocks.h"

namespace cudnncheck {
namespace {

struct RunningOperation {
  uint64_t frame = 0, returnAddress = 0;  // the first is 0 outside an operation
  uint64_t forwardPass = 0;               // its key, in a backward operation
  uint64_t position = 0;                  // in Python, in a forward one
  size_t count = 0;
  std::array<OperationTensor, 3 * OperationSignature::mostTensors> tensors;
};

constinit thread_local RunningOperation* operation = nullptr;

[[gnu::cold]] RunningOperation* newOperation() {
  static constinit pthread_key_t key{};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { pthread_key_create(&key, [](void* /*own*/) { delete std::exchange(operation, nullptr); }); });
  operation = new RunningOperation;
  pthread_setspecific(key, operation);
  return operation;
}

uint64_t returnAddressIn(uint64_t frame) { return wordAt(frame + sizeof(uint64_t)); }

[[gnu::hot]] RunningOperation* runningOperation() {
  RunningOperation* known = operation;
  return known && isOnStack(known->frame) && returnAddressIn(known->frame) == known->returnAddress ? known : nullptr;
}

/// Where each forward pass was run. Names are read once for each place in the program.
class ForwardPasses {
 public:
  /// Returns false if the frames at that position must be read first.
  [[gnu::hot]] bool add(uint64_t key, uint64_t position) {
    const Place* place = places_.find(position);
    if (!place && places_.size() < mostPlaces) return false;
    Pass* pass = passes_.find(key);
    if (!pass) pass = &passes_.add(key, [&](const Pass& other) { return serial_ - other.serial > mostPasses; });
    pass->frames = place ? place->frames : nullptr;
    pass->serial = ++serial_;
    return true;
  }

  void addPlace(uint64_t position, Stack frames) {
    for (Frame& frame : frames) frame.isOfForwardPass = true;
    if (!places_.find(position)) places_.add(position).frames = frames.empty() ? nullptr : new Stack(std::move(frames));
  }

  const Stack* find(uint64_t key) {
    const Pass* pass = passes_.find(key);
    return pass ? pass->frames : nullptr;
  }

 private:
  static constexpr uint64_t mostPlaces = 4096, mostPasses = 16384;

  struct Place {
    uint64_t key = 0;
    const Stack* frames = nullptr;
  };
  struct Pass {
    uint64_t key = 0;
    const Stack* frames = nullptr;
    uint64_t serial = 0;
  };

  FlatTable<Place> places_;
  FlatTable<Pass> passes_;
  uint64_t serial_ = 0;
};

constinit SpinLock passesLock;
constinit ForwardPasses* forwardPasses = nullptr;

/// Returns its position.
[[gnu::hot]] uint64_t noteForwardPass(std::initializer_list<uint64_t> keys) {
  uint64_t position = hashOfPythonPosition();
  const auto addAll = [&] {
    return std::ranges::all_of(keys, [&](uint64_t key) { return forwardPasses->add(key, position); });
  };
  std::unique_lock lock(passesLock);
  if (!forwardPasses) forwardPasses = new ForwardPasses;
  if (addAll()) return position;
  lock.unlock();
  Stack frames = pythonFrames();
  position = hashOfPythonPosition();  // which reading the frames may have made finer
  lock.lock();
  forwardPasses->addPlace(position, std::move(frames));
  addAll();
  return position;
}

const Stack* framesOfPass(uint64_t key) {
  const std::lock_guard lock(passesLock);
  return forwardPasses ? forwardPasses->find(key) : nullptr;
}

/// A product of the backward pass multiplies a gradient with one factor of the forward pass. 0 if this is none.
uint64_t forwardPassOfProduct(const std::array<uint64_t, 2>& storages) {
  if (runningNode == NodeNumbers{}) return 0;
  for (const uint64_t number : runningNode)
    for (const uint64_t storage : storages)
      if (framesOfPass(mixed(storage, number))) return mixed(storage, number);
  return 0;
}

RunningOperation& emptyOperation() {
  RunningOperation& own = *(operation ? operation : newOperation());
  own.frame = own.count = 0;
  return own;
}

void runIn(const void* frame, RunningOperation& own) {
  own.frame = reinterpret_cast<uint64_t>(frame);
  own.returnAddress = returnAddressIn(own.frame);
}

}  // namespace

[[gnu::hot]] void enterOperation(const OperationSignature& signature, const uint64_t* words, const void* frame) {
  const Libtorch* torch = Libtorch::get();
  if (!torch) return;
  RunningOperation& own = emptyOperation();
  std::array<uint64_t, OperationSignature::mostTensors> tensors{}, addresses{};
  size_t given = 0;
  for (const OperationSignature::Parameter& parameter : signature.tensors) {
    if (parameter.name.empty()) break;
    if (parameter.isOptional && peek(words[parameter.word] + sizeof(uint64_t), 1) == 0) continue;
    own.tensors[given].tensor.name = parameter.name;
    tensors[given++] = words[parameter.word];
  }
  Libtorch::prefetch(std::span(tensors).first(given));
  for (size_t place = 0; place < given; ++place) {
    OperationTensor& argument = own.tensors[own.count];
    argument.tensor.name = own.tensors[place].tensor.name;
    argument.address = torch->read(tensors[place], argument.tensor.layout);
    argument.hash = mixed(uint64_t{0}, argument.tensor.layout);
    if (argument.address != 0) addresses[own.count++] = argument.address;
  }
  prefetchBlocks(std::span(addresses).first(own.count));
  if (own.count < 2) return;
  const uint64_t key = mixed(mixed(own.tensors[0].hash, own.tensors[0].address), own.tensors[1].address);
  own.forwardPass = signature.isBackward ? key : 0;
  own.position = signature.isBackward ? 0 : noteForwardPass({key});
  runIn(frame, own);
}

[[gnu::hot]] void enterProduct(const std::array<TensorHandle, 2>& factors, const void* frame) {
  const Libtorch* torch = Libtorch::get();
  if (!torch) return;
  RunningOperation& own = emptyOperation();
  const std::array storages{Libtorch::startOfStorage(factors[0]), Libtorch::startOfStorage(factors[1])};
  if (storages[0] == 0 || storages[1] == 0) return;
  own.forwardPass = forwardPassOfProduct(storages);
  own.position = 0;
  if (own.forwardPass == 0) {
    const uint64_t node = torch->nextSequenceNumber() - 1;
    own.position = noteForwardPass({mixed(storages[0], node), mixed(storages[1], node)});
  }
  runIn(frame, own);
}

[[gnu::hot]] void leaveOperation() {
  if (operation) operation->frame = 0;
}

[[gnu::hot]] void addTensorOfOperation(TensorHandle tensor, bool hasItsLayout) noexcept {
  RunningOperation* running = runningOperation();
  const Libtorch* torch = running ? Libtorch::get() : nullptr;
  if (!torch || running->count == 0 || running->count == running->tensors.size()) return;
  OperationTensor& made = running->tensors[running->count];
  Tensor& layout = made.tensor.layout;
  if ((made.address = torch->read(tensor, layout)) == 0) return;
  if (!hasItsLayout) layout.dims = {layout.dims.product()}, layout.strides = {1};
  made.tensor.name = FrameworkTensor::madeByOperation;
  made.hash = mixed(uint64_t{0}, layout);
  ++running->count;
}

[[gnu::hot]] void forgetTensorOfOperation(uint64_t address) {
  if (RunningOperation* running = runningOperation())
    for (OperationTensor& known : std::span(running->tensors).first(running->count))
      if (known.address == address) known.address = 0;
}

[[gnu::hot]] std::span<const OperationTensor> tensorsOfOperation() {
  const RunningOperation* running = runningOperation();
  return running ? std::span(running->tensors).first(running->count) : std::span<const OperationTensor>();
}

const Stack* framesOfForwardPass() {
  const RunningOperation* running = runningOperation();
  return running && running->forwardPass != 0 ? framesOfPass(running->forwardPass) : nullptr;
}

[[gnu::hot]] uint64_t pythonPositionOfCall() {
  if (const RunningOperation* running = runningOperation(); running && running->position != 0) return running->position;
  const Stack* forward = framesOfForwardPass();
  return forward ? reinterpret_cast<uint64_t>(forward) : hashOfPythonPosition();
}

void forgetOperationsInChild() {
  new (&passesLock) SpinLock;
  forwardPasses = nullptr;
  operation = nullptr;
}

}  // namespace cudnncheck
