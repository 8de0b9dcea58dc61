#include "graph.h"

namespace {

Descriptor halfTensor(int64_t uid, Shape shape) {
  const int64_t n = shape.n, c = shape.c, h = shape.h, w = shape.w;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set<int>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_HALF})
      .numbers(CUDNN_ATTR_TENSOR_DIMENSIONS, {n, c, h, w})
      .numbers(CUDNN_ATTR_TENSOR_STRIDES, {h * w * c, 1, w * c, c})
      .numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {uid})
      .numbers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
      .finalize();
}

Descriptor convolutionGraph(cudnnHandle_t handle, Shape input, Shape filters) {
  const Descriptor settings =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set<int>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
          .set<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, {CUDNN_CROSS_CORRELATION})
          .numbers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
          .numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {1, 1})
          .numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {1, 1})
          .numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
          .numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
          .finalize();
  const Descriptor operation =
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, halfTensor(1, input))
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, halfTensor(2, filters))
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, halfTensor(3, {input.n, filters.n, input.h, input.w}))
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, settings)
          .set<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, {1})
          .set<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, {0})
          .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
      .finalize();
}

}  // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t made = nullptr;
  check(cudnnBackendCreateDescriptor(type, &made));
  held = {made, [](auto* own) { cudnnBackendDestroyDescriptor(own); }};
}

Descriptor& Descriptor::link(cudnnBackendAttributeName_t name, const Descriptor& part) {
  parts_.push_back(part);
  return set<void*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {part.get()});
}

Descriptor& Descriptor::finalize() {
  check(cudnnBackendFinalize(*this));
  return *this;
}

ConvolutionPlan::ConvolutionPlan(cudnnHandle_t handle, Shape input, Shape filters) {
  constexpr int64_t asked = 4;
  const Descriptor heuristics =
      Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
          .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, convolutionGraph(handle, input, filters))
          .set<int>(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {CUDNN_HEUR_MODE_A})
          .finalize();
  std::vector<Descriptor> configurations;
  std::vector<void*> addresses;
  while (addresses.size() < asked) addresses.push_back(configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
  int64_t found = 0, bytes = 0;
  check(cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, asked,
                                 &found, addresses.data()));
  for (int64_t index = 0; index < found; ++index) {
    plan = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
               .set<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle})
               .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations[index]);
    if (cudnnBackendFinalize(plan) == CUDNN_STATUS_SUCCESS) break;  // not every proposal works
  }
  check(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &found, &bytes));
  workspace = allocate(bytes);
}

Descriptor ConvolutionPlan::pack(std::vector<int64_t> uids, std::vector<void*> pointers) const {
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, std::move(uids))
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::move(pointers))
      .set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace.get()})
      .finalize();
}
