// In front of the real cuDNN, functions that need no GPU, do nothing and return `willingStatus`. For the plumbing only.
// meddling.cpp may replace the weak ones.
#include <unistd.h>

#include <cstddef>
#include <cstdint>

extern "C" {

int willingStatus = 0;
size_t willingWorkspace = 0;
unsigned willingMicroseconds = 0;  // that a plan takes

int cudnnCreate(void** handle) { return *handle = new char, 0; }
int cudnnDestroy(void* handle) { return delete static_cast<char*>(handle), 0; }
int cudnnSetStream() { return 0; }

[[gnu::weak]] int cudnnActivationForward() { return willingStatus; }
int cudnnAddTensor() { return 0; }
int cudnnScaleTensor() { return usleep(20); }  // long enough for threads to meet
[[gnu::weak]] int cudnnActivationBackward() { return willingStatus; }
[[gnu::weak]] int cudnnBatchNormalizationForwardTraining() { return willingStatus; }
[[gnu::weak]] int cudnnBatchNormalizationBackward() { return willingStatus; }
[[gnu::weak]] int cudnnSoftmaxForward() { return willingStatus; }
[[gnu::weak]] int cudnnConvolutionForward() { return willingStatus; }

int cudnnGetConvolutionForwardWorkspaceSize(void* /*handle*/, void* /*xDesc*/, void* /*wDesc*/, void* /*convDesc*/,
                                            void* /*yDesc*/, int /*algo*/, size_t* sizeInBytes) {
  return *sizeInBytes = willingWorkspace, 0;
}

int cudnnBackendCreateDescriptor(int /*descriptorType*/, void** descriptor) { return *descriptor = new char, 0; }
int cudnnBackendDestroyDescriptor(void* descriptor) { return delete static_cast<char*>(descriptor), 0; }
int cudnnBackendSetAttribute() { return 0; }
int cudnnBackendFinalize() { return 0; }
[[gnu::weak]] int cudnnBackendExecute() {
  if (willingMicroseconds != 0) usleep(willingMicroseconds);
  return willingStatus;
}

/// It has one engine, and every number is the workspace's size.
int cudnnBackendGetAttribute(void* /*descriptor*/, int /*attributeName*/, int attributeType,
                             int64_t /*requestedElementCount*/, int64_t* elementCount, void* arrayOfElements) {
  constexpr int typeInt64 = 3, typeNumericalNote = 11, typeBehaviorNote = 19;
  if (attributeType == typeNumericalNote || attributeType == typeBehaviorNote) return *elementCount = 0, 0;
  if (attributeType == typeInt64) *static_cast<size_t*>(arrayOfElements) = willingWorkspace;
  return *elementCount = 1, 0;
}
}
