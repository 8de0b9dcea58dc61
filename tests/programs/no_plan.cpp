// Asks in vain for a plan, through a wrapper as most programs do, and then exits with its argument or aborts.
#include <cudnn.h>

#include <cstdlib>
#include <string_view>
#include <vector>

namespace cudnn_frontend {

struct Node {
  cudnnBackendDescriptor_t descriptor = nullptr;

  explicit Node(cudnnBackendDescriptorType_t type) { cudnnBackendCreateDescriptor(type, &descriptor); }
  template <class Value>
  Node& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<Value>& values) {
    cudnnBackendSetAttribute(descriptor, name, type, std::ssize(values), values.data());
    return *this;
  }
  Node& set(cudnnBackendAttributeName_t name, const std::vector<int64_t>& values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Node& link(cudnnBackendAttributeName_t name, const Node& part) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{part.descriptor});
  }
  Node& done() {
    cudnnBackendFinalize(descriptor);
    return *this;
  }
};

}  // namespace cudnn_frontend

int main(int /*argc*/, char** argv) {
  using cudnn_frontend::Node;
  const auto tensor = [](int64_t uid, cudnnDataType_t type) {
    return Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{type})
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {8, 8, 1, 1})
        .set(CUDNN_ATTR_TENSOR_STRIDES, {8, 1, 1, 1})
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {uid})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
        .done();
  };
  Node window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR), operation(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, std::vector{CUDNN_CROSS_CORRELATION})
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1});
  operation.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(1, CUDNN_DATA_HALF))
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(2, CUDNN_DATA_DOUBLE))
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, tensor(3, CUDNN_DATA_HALF))
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window.done());
  const Node graph =
      Node(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation.done()).done();

  Node heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR), configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{CUDNN_HEUR_MODE_A})
      .done();
  int64_t found = 0;
  cudnnBackendGetAttribute(heuristics.descriptor, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                           &found, &configuration.descriptor);
  if (std::string_view(argv[1]) == "abort") std::abort();
  return std::atoi(argv[1]);
}
