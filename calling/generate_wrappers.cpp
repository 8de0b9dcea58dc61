// Runs during the build, and turns the API table into the library's exported functions.
#include <fmt/ostream.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <utility>

#include "checker/api/table.h"

namespace {

using namespace cudnncheck;

/// cuDNN versions each symbol with the soname of the library that has it. Exporting the same versions tells us which
/// cuDNN a caller was linked with, and leaves alone any whose interface we do not know.
struct SymbolVersions {
  Api api;
  int major;
  std::vector<std::string_view> libraries;

  [[nodiscard]] bool have(const Function& function) const {
    return function.api == api && function.isLtMatmul() == (libraries.front() == "libcublasLt") &&
           (api != Api::Cudnn || (major == 8 ? function.since < cudnn9 : !function.onlyInCudnn8));
  }
};
const std::vector<SymbolVersions> symbolVersions{
    {Api::Cudnn, 9, {"libcudnn", "libcudnn_graph", "libcudnn_ops", "libcudnn_cnn", "libcudnn_adv", "libcudnn_ext"}},
    {Api::Cudnn,
     8,
     {"libcudnn", "libcudnn_ops_infer", "libcudnn_ops_train", "libcudnn_cnn_infer", "libcudnn_cnn_train",
      "libcudnn_adv_infer", "libcudnn_adv_train"}},
    {Api::Cublas, 13, {"libcublas"}},
    {Api::Cublas, 12, {"libcublas"}},
    {Api::Cublas, 11, {"libcublas"}},
    {Api::Cublas, 13, {"libcublasLt"}},
    {Api::Cublas, 12, {"libcublasLt"}},
    {Api::Cublas, 11, {"libcublasLt"}},
};

std::string_view spelling(CType type) {
  switch (type) {
    case CType::Void: return "void";
    case CType::Int32: return "int32_t";
    case CType::UInt32: return "uint32_t";
    case CType::Int64: return "int64_t";
    case CType::UInt64: return "uint64_t";
    case CType::Float: return "float";
    case CType::Double: return "double";
    default: return "void*";
  }
}

std::string parameters(const Function& function) {
  std::vector<std::string> declared;
  for (const Param& param : function.params)
    declared.push_back(fmt::format("{} {}", spelling(param.type), param.name.text()));
  return fmt::to_string(fmt::join(declared, ", "));
}

std::string signature(const Function& function) {
  return fmt::format("{}({})", spelling(function.result), parameters(function));
}

std::vector<std::reference_wrapper<const Function>> wrappedFunctions() {
  std::vector<std::reference_wrapper<const Function>> wrapped;
  for (const Function& function : apiTable())
    if (function.purpose != Purpose::Undocumented) wrapped.emplace_back(function);
  return wrapped;
}

std::ofstream create(const std::filesystem::path& path) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path);
  return file;
}

/// Most of a framework's calls go to these. Their wrappers lie side by side, next to the path of every call.
bool isFrequent(const Function& function) {
  constexpr std::array<std::string_view, 4> names{"cudnnSetStream", "cudnnCreateTensorDescriptor",
                                                  "cudnnSetTensorNdDescriptor", "cudnnDestroyTensorDescriptor"};
  return function.isBackend() || std::ranges::count(names, function.name) != 0 ||
         (function.name.find("BatchNormalization") != std::string_view::npos &&
          function.name.find("Ex") != std::string_view::npos);
}

void writeExport(std::ostream& out, const Function& function, const SymbolVersions& versions, bool isDefault) {
  fmt::print(out, "extern \"C\" __attribute__((visibility(\"default\")");
  if (isDefault && isFrequent(function)) fmt::print(out, ", hot, flatten");
  for (const std::string_view library : versions.libraries)
    fmt::print(out, ", symver(\"{}{}{}.so.{}\")", function.name, std::exchange(isDefault, false) ? "@@" : "@", library,
               versions.major);
  fmt::print(
      out, "))\n{} linked{}_{}({}) {{\n  return Wrap{}::enter({{.linkedMajor = {}}}, __builtin_return_address(0)",
      spelling(function.result), versions.major, function.name, parameters(function), function.id, versions.major);
  for (const Param& param : function.params) fmt::print(out, ", {}", param.name.text());
  fmt::print(out, ");\n}}\n");
}

void writeWrappers(std::ofstream out) {
  fmt::print(out, "#include \"interpose/hooks/wrapper.h\"\nusing namespace cudnncheck;\n");
  for (const Function& function : wrappedFunctions()) {
    fmt::print(out, "using Wrap{0} = Wrap<{0}, {1}>;\n", function.id, signature(function));
    bool isDefault = true;
    for (const SymbolVersions& versions : symbolVersions)
      if (versions.have(function)) writeExport(out, function, versions, std::exchange(isDefault, false));
  }
  fmt::print(
      out,
      "std::array<void*, lookUpSlots> cudnncheck::lookedUpWrappers(uint16_t function) {{\n  switch (function) {{\n");
  for (const Function& function : wrappedFunctions())
    fmt::print(out, "    case {0}: return Wrap{0}::inSlots(std::make_index_sequence<lookUpSlots>());\n", function.id);
  fmt::print(out, "    default: return {{}};\n  }}\n}}\n");
}

void writeForwarders(std::ofstream out) {
  fmt::print(out, "#include \"calling/forward.h\"\nusing namespace cudnncheck;\n");
  fmt::print(out, "Forward cudnncheck::forwarderOf(uint16_t function) {{\n  switch (function) {{\n");
  for (const Function& function : wrappedFunctions())
    fmt::print(out, "    case {}: return Forwarder<{}>::forward;\n", function.id, signature(function));
  fmt::print(out, "    default: return nullptr;\n  }}\n}}\n");
}

void writeSignatureCheck(std::ofstream out) {
  fmt::print(out,
             "#include <cudnn.h>\n#if __has_include(<cublas_v2.h>)\n#include <cublas_v2.h>\n#endif\n"
             "#include \"interpose/hooks/same_signature.h\"\n");
  for (const Function& function : wrappedFunctions()) {
    if (function.api == Api::Cublas && (function.has(arg::computeType) || function.isLtMatmul()))
      continue;  // overloaded in C++, or in another header; the tests check these
    std::string declared = fmt::format(
        "CUDNN_VERSION {} {}", function.onlyInCudnn8 ? "<" : ">=", function.onlyInCudnn8 ? cudnn9 : function.since);
    if (function.api == Api::Cublas) declared = "defined CUBLAS_VER_MAJOR";
    fmt::print(out, "#if {}\nstatic_assert(cudnncheck::hasSignature<{}>({}));\n#endif\n", declared, signature(function),
               function.name);
  }
}

/// Our dlsym, exit and pthread_setcanceltype are in no version, so that they stand in for every version of glibc's.
/// The only C++ names that are exported are PyTorch's, of interpose/hooks/pytorch.cpp.
void writeVersionScript(std::ofstream out) {
  bool first = true;
  for (const SymbolVersions& versions : symbolVersions)
    for (const std::string_view library : versions.libraries)
      fmt::print(out, "{}.so.{} {{{}}};\n", library, versions.major,
                 std::exchange(first, false)
                     ? " global: _ZN2at*; _ZN3c10*; _ZN5torch*; _ZN8pybind11*; local: _Z*; linked*; "
                     : "");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: generate_wrappers FOLDER");
  const std::filesystem::path folder = argv[1];
  writeWrappers(create(folder / "wrappers.cpp"));
  writeForwarders(create(folder / "forwarders.cpp"));
  writeSignatureCheck(create(folder / "signature_check.cpp"));
  writeVersionScript(create(folder / "exports.map"));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
