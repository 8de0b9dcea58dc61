#pragma once

#include <optional>
#include <span>

#include "calling/callee.h"
#include "checker/api/attributes.h"

namespace cudnncheck {

/// A descriptor of the graph API for our own use.
class BackendDescriptor {
 public:
  BackendDescriptor(Callee& library, BackendKind kind) : library_(library) {
    library.call("cudnnBackendCreateDescriptor", kind, &address_);
  }
  BackendDescriptor(const BackendDescriptor&) = delete;
  BackendDescriptor& operator=(const BackendDescriptor&) = delete;
  ~BackendDescriptor() {
    if (address_ != 0) library_.call("cudnnBackendDestroyDescriptor", address_);
  }

  [[nodiscard]] uint64_t address() const { return address_; }

  /// These return false if cuDNN refuses.
  bool fillFrom(uint64_t owner, Attribute attribute) {
    int64_t count = 0;
    return address_ != 0 && library_.call("cudnnBackendGetAttribute", owner, attribute, AttributeType::Descriptor, 1,
                                          &count, &address_) == 0;
  }
  std::optional<int64_t> number(Attribute attribute) {
    std::vector<int64_t> one(1);
    return get(attribute, AttributeType::Int64, one) && !one.empty() ? std::optional(one[0]) : std::nullopt;
  }
  template <class Element>
  bool get(Attribute attribute, AttributeType type, std::vector<Element>& elements) {
    int64_t count = 0;
    if (library_.call("cudnnBackendGetAttribute", address_, attribute, type, elements.size(), &count,
                      elements.data()) != 0)
      return false;
    elements.resize(std::min(elements.size(), static_cast<size_t>(count)));
    return true;
  }
  template <class Elements>
  bool set(Attribute attribute, AttributeType type, const Elements& elements, size_t inOne = 1) {
    return library_.call("cudnnBackendSetAttribute", address_, attribute, type, std::size(elements) / inOne,
                         std::data(elements)) == 0;
  }
  bool link(Attribute attribute, const BackendDescriptor& part) {
    return set(attribute, AttributeType::Descriptor, std::array{part.address_});
  }
  /// Sets and finalizes a variant pack.
  bool fillPack(std::span<const int64_t> uids, std::span<const Word> pointers, Word workspace) {
    return set(Attribute::PackUids, AttributeType::Int64, uids) &&
           set(Attribute::PackPointers, AttributeType::Pointer, pointers) &&
           set(Attribute::PackWorkspace, AttributeType::Pointer, std::array{workspace}) && finalize();
  }
  bool finalize() { return library_.call("cudnnBackendFinalize", address_) == 0; }

 private:
  Callee& library_;
  uint64_t address_ = 0;
};

}  // namespace cudnncheck
