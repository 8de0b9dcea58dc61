// A convolution through the graph API: half, NHWC, with padding 1. The UIDs are 1 for x, 2 for w and 3 for y.
#pragma once

#include "support.h"

class Descriptor : public Owned<void> {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::vector<T> values) {
    check(cudnnBackendSetAttribute(*this, name, type, static_cast<int64_t>(values.size()), values.data()));
    return *this;
  }
  Descriptor& numbers(cudnnBackendAttributeName_t name, std::vector<int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, std::move(values));
  }
  Descriptor& link(cudnnBackendAttributeName_t name, const Descriptor& part);
  Descriptor& finalize();

 private:
  std::vector<Descriptor> parts_;
};

struct ConvolutionPlan {
  /// The output has the input's height and width, and one channel for each filter.
  ConvolutionPlan(cudnnHandle_t handle, Shape input, Shape filters);

  [[nodiscard]] Descriptor pack(std::vector<int64_t> uids, std::vector<void*> pointers) const;

  Descriptor plan{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  Buffer workspace;
};
