#include "checker/model/owned_call.h"

#include "checker/installation.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

OwnedCall::OwnedCall(const Call& call) : Call(call) {
  arguments = copy<Argument>(call.arguments);
  operands = copy<Operand>(call.operands);
  for (Argument& argument : arguments) own(argument);
  for (Operand& operand : operands) own(operand);
  for (std::string_view* text : {&serialisedGraph, &reason, &earlierFault}) *text = copy(*text);
  if (installation) installation = hold(std::make_shared<Installation>(*installation));
  if (remedy) remedy = hold(std::make_shared<Remedy>(*remedy));
  if (graph) hold(graph->shared_from_this());
  dropout = hold(keep(dropout));
}

void OwnedCall::own(Argument& argument) {
  argument.values = copy(argument.values);
  const std::span tensors = copy(argument.tensors);
  for (FrameworkTensor& tensor : tensors) tensor.name = copy(tensor.name);
  argument.tensors = tensors;
  if (argument.scans) argument.scans = copy<Scans>({argument.scans, 1}).data();
  if (!argument.object) return;
  Object& object = copy<Object>({argument.object, 1}).front();
  hold(object.value->shared_from_this());
  object.addresses = copy(object.addresses);
  argument.object = &object;
}

void OwnedCall::add(const PlacedScan& scan) {
  if (scan.place >= placeCountOf(*this)) return;
  auto& buffer = const_cast<Argument&>(argumentAt(*this, scan.place));
  if (!buffer.scans) buffer.scans = make<Scans>(1).data();
  auto& scans = *const_cast<Scans*>(buffer.scans);
  (scan.isAfter ? scans.after : scans.before) = scan.found;
}

void OwnedCall::resizeOperands(size_t count) {
  if (count <= operands.size()) return void(operands = operands.first(count));
  const std::span<Operand> earlier = std::exchange(operands, make<Operand>(count));
  std::copy(earlier.begin(), earlier.end(), operands.begin());
}

void OwnedCall::grow(size_t words) {
  constexpr size_t spare = 64;
  const size_t size = words + std::max(spare, std::min<size_t>(end_ - block_.get(), 16 * spare));
  auto larger = std::make_unique_for_overwrite<uint64_t[]>(size);
  if (block_) hold(std::make_shared<std::unique_ptr<uint64_t[]>>(std::move(block_)));
  block_ = std::move(larger);
  next_ = block_.get();
  end_ = next_ + size;
}

void OwnedCall::letGo() {
  held_.clear();
  hasMore_ = false;
}

}  // namespace cudnncheck
