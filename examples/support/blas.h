#pragma once

#include <cublas_v2.h>

#include "support.h"

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS", cublasGetStatusName(status));
}

inline Owned<cublasContext> blasHandle() {
  requireGpu();
  return make<cublasCreate_v2, cublasDestroy_v2>();
}
