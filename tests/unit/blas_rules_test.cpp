#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

constexpr const char* gemm = "cublasSgemm_v2";
constexpr int32_t invalidValue = 7, unsupported = 15;

Named product(Scene& s) {
  return {
      {"handle", s.create("cublasCreate_v2")}, {"m", 10}, {"n", 8}, {"k", 16}, {"lda", 10}, {"ldb", 16}, {"ldc", 10}};
}

}  // namespace

TEST_CASE("a matrix ends with its last column's last row") {
  Scene s;
  const Named padded = product(s) | Named{{"ldc", 12}};
  QUIET("buffer-too-small", s.run(gemm, padded | Named{{"C", device((7 * 12 + 10) * 4)}}));
  FIRES("buffer-too-small", "C", s.run(gemm, padded | Named{{"C", device((7 * 12 + 9) * 4)}}));
  FIRES("buffer-too-small", "A", s.run(gemm, padded | Named{{"transa", 1}, {"lda", 20}, {"A", device(160 * 4)}}));
}

TEST_CASE("what cuBLAS does not read may be anything") {
  Scene s;
  const Named withoutA = product(s) | Named{{"A", nullptr}};
  FIRES("null-pointer", "A", s.run(gemm, withoutA));
  QUIET("null-pointer", s.run(gemm, withoutA | Named{{"alpha", s.zero}}));
  QUIET("null-pointer", s.run(gemm, withoutA | Named{{"k", 0}}));
  QUIET("null-pointer", s.run(gemm, withoutA | Named{{"n", 0}, {"C", nullptr}}));
  QUIET("call-failed", s.run(gemm, product(s), unsupported));
}

TEST_CASE("blocks of one matrix do not overlap") {
  Scene s;
  const Argument matrix = device();
  const Named blocks = product(s) | Named{{"A", matrix}, {"lda", 20}, {"ldc", 20}};
  QUIET("overlapping-arguments", s.run(gemm, blocks | Named{{"C", offset(matrix, 40)}}));
  FIRES("overlapping-arguments", "C", s.run(gemm, blocks | Named{{"C", offset(matrix, 36)}}));
  const Named batched = product(s) | Named{{"batchCount", 2}};
  FIRES("batch-outputs-overlap", "strideC", s.run("cublasSgemmStridedBatched", batched | Named{{"strideC", 70}}));
  QUIET("batch-outputs-overlap", s.run("cublasSgemmStridedBatched", batched | Named{{"strideC", 80}}));
}

TEST_CASE("leading dimensions") {
  Scene s;
  FIRES("leading-dimension", "ldb", s.run(gemm, product(s) | Named{{"ldb", 8}}, invalidValue));
  SAYS("is it row-major?", s.run(gemm, product(s) | Named{{"ldb", 8}}, invalidValue));
  QUIET("leading-dimension", s.run(gemm, product(s) | Named{{"ldb", 8}, {"transb", 1}}));
}

TEST_CASE("scalars follow the pointer mode and the compute type") {
  Scene s;
  const Named good = product(s), onDevice{{"alpha", device(4)}, {"beta", device(4)}};
  CHECK(summary(s.run(gemm, good | onDevice)) == "scalar-pointer-mode(alpha,beta)");
  const Named halves = good | Named{{"Atype", 2}, {"Btype", 2}, {"Ctype", 2}};
  FIRES("wrong-scalar-type", "alpha", s.run("cublasGemmEx", halves | Named{{"computeType", 64}}));
  QUIET("wrong-scalar-type", s.run("cublasGemmEx", halves | Named{{"computeType", 68}}));
  s.call("cublasSetPointerMode_v2", {good.at("handle"), 1});
  FIRES("scalar-pointer-mode", "alpha", s.run(gemm, good));
  QUIET("scalar-pointer-mode", s.run(gemm, good | onDevice));
}

}  // namespace cudnncheck::test
