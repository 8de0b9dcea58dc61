#include "interpose/frameworks/pytorch_operation.h"

#include <pthread.h>

#include <utility>

#include "checker/model/hash.h"
#include "interpose/frameworks/autograd_node.h"
#include "interpose/frameworks/forward_passes.h"
#include "interpose/frameworks/python_frames.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {
namespace {

struct OperationTensor {
  std::string_view name;
  DataType type;
  InlineShape shape;
};

/// All that a repeat needs of one.
struct TensorIdentity {
  uint64_t address;
  uint64_t hash;  // of its OperationTensor, and of its storage
};

struct RunningOperation {
  static constexpr size_t mostTensors = 3 * OperationSignature::mostTensors;

  std::array<uint64_t, 2> forwardKeys{};  // in a backward operation, one of them may be that of its forward pass
  uint64_t position = 0;                  // in Python, if that is already known
  uint64_t nextNode = 0;                  // the sequence number, as of the latest product
  uint64_t serial = 0;
  size_t count = 0;
  OperationPass pass{};
  std::array<TensorIdentity, mostTensors> identities;
  std::array<OperationTensor, mostTensors> tensors;
};

constinit thread_local RunningOperation* operation = nullptr;

[[gnu::cold, gnu::noinline]] RunningOperation* newOperation() {
  static constinit pthread_key_t key{};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { pthread_key_create(&key, [](void* /*own*/) { delete std::exchange(operation, nullptr); }); });
  operation = new RunningOperation;
  pthread_setspecific(key, operation);
  return operation;
}

[[gnu::always_inline]] inline RunningOperation* runningOperation() {
  return operationsHook.isLive() ? operation : nullptr;
}

[[gnu::always_inline]] inline std::span<TensorIdentity> identitiesOfOperation() {
  RunningOperation* running = runningOperation();
  return running ? std::span(running->identities).first(running->count) : std::span<TensorIdentity>();
}

std::array<uint64_t, 2> keysOfProduct(const std::array<TensorHandle, 2>& factors, uint64_t sequenceNumber) {
  return {mixed(Libtorch::startOfStorage(factors[0]), sequenceNumber),
          mixed(Libtorch::startOfStorage(factors[1]), sequenceNumber)};
}

/// cuDNN's layers take no tensor of more dimensions than lie inline.
void addTensor(RunningOperation& own, const TensorView& view, std::string_view name, bool hasItsLayout = true) {
  if (view.address == 0 || view.fields->shape.rank > InlineShape::capacity) return;
  const InlineShape flat{1, {view.fields->elements}, {1}};
  const InlineShape& shape = hasItsLayout ? view.fields->shape : flat;
  uint64_t hash = mixed(view.storage, static_cast<uint64_t>(view.type) << 8 | name.size());
  for (size_t axis = 0; axis < shape.rank; ++axis)
    hash = mixed(hash + static_cast<uint64_t>(shape.sizes[axis]), shape.strides[axis]);
  own.identities[own.count] = {view.address, hash};
  own.tensors[own.count++] = {name, view.type, shape};
}

RunningOperation& emptyOperation() {
  RunningOperation& own = *(operation ? operation : newOperation());
  operationsHook = {};
  own.position = own.count = 0;
  own.forwardKeys = {};
  return own;
}

}  // namespace

[[gnu::hot, gnu::flatten]] void enterOperation(const OperationSignature& signature, const uint64_t* words,
                                               const void* frame) {
  const Libtorch* torch = Libtorch::get();
  if (!torch) return;
  RunningOperation& own = emptyOperation();
  std::array<uint64_t, OperationSignature::mostTensors> tensors{};
  std::array<const std::string_view*, OperationSignature::mostTensors> names{};
  size_t given = 0;
  for (const OperationSignature::Parameter& parameter : signature.tensors) {
    if (parameter.name.empty()) break;
    if (parameter.isOptional && peek(words[parameter.word] + sizeof(uint64_t), 1) == 0) continue;
    names[given] = &parameter.name;
    tensors[given++] = words[parameter.word];
  }
  Libtorch::prefetch(std::span(tensors).first(given));
  for (size_t place = 0; place < given; ++place) addTensor(own, torch->view(tensors[place]), *names[place]);
  if (own.count < 2) return;
  const uint64_t key = mixed(mixed(own.identities[0].hash, own.identities[0].address), own.identities[1].address);
  ++own.serial;
  own.pass = signature.pass;
  if (signature.pass != OperationPass::Forward)
    own.forwardKeys[0] = key;
  else
    own.position = noteForwardPass({&key, 1});
  operationsHook = HookFrame(frame);
}

[[gnu::hot]] void enterProduct(const std::array<TensorHandle, 2>& factors, const void* frame) {
  const Libtorch* torch = Libtorch::get();
  if (!torch || !torch->nextSequenceNumber) return;
  RunningOperation& own = emptyOperation();
  if (const uint64_t next = torch->nextSequenceNumber(); std::exchange(own.nextNode, next) != next)
    own.position = noteForwardPass(keysOfProduct(factors, next - 1));
  if (runningNode.hook.isLive()) {  // it multiplies a gradient with one factor of the forward pass
    own.forwardKeys = keysOfProduct(factors, runningNode.sequenceNumber());
    own.position = 0;
  }
  operationsHook = HookFrame(frame);
}

[[gnu::hot]] OperationRun runOfOperation() {
  const RunningOperation* running = runningOperation();
  if (!running || running->count == 0) return {};
  return {mixed(reinterpret_cast<uint64_t>(running), running->serial), running->pass};
}

[[gnu::hot, gnu::flatten]] void addTensorOfOperation(TensorHandle tensor, bool hasItsLayout) {
  RunningOperation* running = runningOperation();
  if (!running || running->count == 0 || running->count == running->tensors.size()) return;
  if (const Libtorch* torch = Libtorch::get())
    addTensor(*running, torch->view(tensor), FrameworkTensor::madeByOperation, hasItsLayout);
}

[[gnu::hot]] void forgetTensorOfOperation(uint64_t address) {
  for (TensorIdentity& known : identitiesOfOperation()) known.address = known.address == address ? 0 : known.address;
}

[[gnu::hot]] bool forEachTensorOfOperationAt(uint64_t address,
                                             const std::function<void(const FrameworkTensor&)>& visit) {
  const std::span identities = identitiesOfOperation();
  for (size_t place = 0; place < identities.size() && address != 0; ++place)
    if (const OperationTensor& known = operation->tensors[place]; identities[place].address == address)
      visit({layoutOf(known.shape, known.type), known.name});
  return !identities.empty();
}

[[gnu::hot]] uint64_t hashOfOperationsTensorsAt(uint64_t address) {
  uint64_t sum = 0;
  // With a mask, since a branch here would often be guessed wrongly.
  for (const TensorIdentity& known : identitiesOfOperation()) sum += known.hash & -uint64_t{known.address == address};
  return sum;
}

[[gnu::hot]] const Stack* framesOfForwardPass() {
  const RunningOperation* running = runningOperation();
  return running && running->forwardKeys[0] != 0 ? findForwardPass(running->forwardKeys) : nullptr;
}

[[gnu::hot]] uint64_t pythonPositionOfCall() {
  if (const RunningOperation* running = runningOperation(); running && running->position != 0) return running->position;
  const Stack* forward = framesOfForwardPass();
  return forward ? reinterpret_cast<uint64_t>(forward) : hashOfPythonPosition();
}

void forgetOperationsInChild() {
  forgetForwardPassesInChild();
  operation = nullptr;
  leaveOperation();
}

}  // namespace cudnncheck
