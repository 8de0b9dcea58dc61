// A matrix product with the leading dimensions of row-major matrices. cuBLAS is column-major, so the factors have to
// be swapped instead.
// Draws: leading-dimension
#include "support/blas.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto blas = blasHandle();
  constexpr int rows = 12, shared = 8, columns = 4;
  const Values left = pattern(size_t{rows} * shared), right = pattern(size_t{shared} * columns, 1);
  const Buffer a = upload(left), b = upload(right), c = allocate(size_t{rows} * columns * sizeof(float));

  if (faulty)
    check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, rows, columns, shared, &one, a.floats(), shared, b.floats(),
                      columns, &zero, c.floats(), columns));
  else
    check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, shared, &one, b.floats(), columns, a.floats(),
                      shared, &zero, c.floats(), columns));

  compare("c", download(c, size_t{rows} * columns), reference::multiply(left, right, shared));
  return verdict();
}
