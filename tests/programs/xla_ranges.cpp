// Makes mistakes inside ranges of NVTX that are named as XLA names them.
#include <cudnn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

void push(nvtxDomainHandle_t domain, const char* title, bool isRegistered) {
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = isRegistered ? NVTX_MESSAGE_TYPE_REGISTERED : NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = title;
  if (isRegistered) event.message.registered = nvtxDomainRegisterStringA(domain, title);
  nvtxDomainRangePushEx(domain, &event);
}

}  // namespace

int main() {
  nvtxDomainHandle_t xla = nvtxDomainCreateA("TSL"), other = nvtxDomainCreateA("NCCL");
  std::puts(xla ? "heard" : "unheard");
  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  push(xla, "XlaModule:#hlo_module=jit_loss,program_id=3#", true);
  for (int turn = 0; turn < 6; ++turn) {
    const char* titles[] = {"Thunk:#name=jit(loss)/conv1/conv_general_dilated,hlo_op=cudnn-conv.3,unique_hlo_op_id=8#",
                            "Thunk:#name=jit(loss)/<a,b>/conv_general_dilated,hlo_op=cudnn-conv.4#",
                            "Thunk:#hlo_op=command_buffer_13#"};
    push(xla, titles[turn % 3], turn < 3);
    push(xla, "an inner range", false);
    push(other, "Thunk:#name=not of XLA,hlo_op=copy#", false);
    cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 0, 1, 1, 1);
    nvtxDomainRangePop(other);
    nvtxDomainRangePop(xla);
    nvtxDomainRangePop(xla);
  }
  nvtxDomainRangePop(xla);
  cudnnDestroyTensorDescriptor(tensor);
}
