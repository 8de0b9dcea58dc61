// The causal 1-D convolutions of libcudnn_ext, which take a stream and plain sizes in place of descriptors.
#include "checker/api/rows.h"
#include "checker/model/settings.h"

namespace cudnncheck::rows {
namespace {

/// The sizes that make up a buffer. A back-to-back convolution has three inputs for each channel.
enum Size : uint8_t { Batch, Channels, Steps, Kernel, ProjectionKernel, MixerKernel, Three };

template <bool isWeightGradient, Size... sizes>
std::optional<Tensor> of(const Settings& call) {
  const std::array names{arg::batch, arg::dim, arg::seqLen, arg::kernelSize, arg::kernelSizeProj, arg::kernelSizeMixer};
  const Dims dims{(sizes == Three ? 3 : call.integer(names[sizes % names.size()]))...};
  const auto type =
      call.choice<DataType>(isWeightGradient && call.has(arg::dwDataType) ? arg::dwDataType : arg::dataType);
  return std::ranges::min(dims) < 1 || elementBytes(type) == 0 ? std::nullopt
                                                               : std::optional(Tensor::dense(type, dims));
}

Function launch(int64_t version, std::string_view name, Specs data, Specs sizes, Specs rest = {}) {
  Function function = row(name, Purpose::Compute, {Spec("stream", Role::Stream)});
  for (const Specs part : {data, {positive("batch"), positive("dim"), positive("seqLen")}, sizes, rest})
    for (const Spec& spec : part) function.params.push_back(spec.param);
  return since(version, std::move(function));
}

template <Size outer, Size inner>
void addDirect(Rows& rows, int64_t version, std::string_view forward, std::string_view backward) {
  constexpr ShapeRule signal = of<false, Batch, outer, inner>;
  constexpr Size first = outer == Channels ? Channels : Kernel, second = outer == Channels ? Kernel : Channels;
  const Spec x = in("x").shaped(signal), weight = in("weight").shaped(of<false, first, second>),
             bias = in("bias").shaped(of<false, Channels>);
  const Spec type = floatType("dataType", {DataType::BFloat16}),
             activation = choice("activation", "cudnnCausalConv1dActivation_t");
  rows.push_back(
      launch(version, forward, {x, weight, bias, out("y").shaped(signal)}, {positive("kernelSize"), type, activation}));
  rows.push_back(launch(version, backward,
                        {x, weight, bias, in("dy").shaped(signal), out("dx").shaped(signal),
                         inOut("dweight").shaped(of<true, first, second>), inOut("dbias").shaped(of<true, Channels>)},
                        {positive("kernelSize"), type, dataType("dwDataType"), activation}));
}

void addBackToBack(Rows& rows) {
  constexpr ShapeRule signal = of<false, Batch, Channels, Steps>, inputs = of<false, Batch, Channels, Three, Steps>;
  const Spec x = in("x").shaped(inputs),
             projection = in("weightsProj").shaped(of<false, Channels, Three, ProjectionKernel>),
             mixer = in("weightsMixer").shaped(of<false, Channels, MixerKernel>),
             bias = in("skipBias").shaped(of<false, Channels>);
  const Specs sizes{positive("kernelSizeProj"), positive("kernelSizeMixer"),
                    floatType("dataType", {DataType::BFloat16})};
  rows.push_back(launch(newestKnownCudnn, "cudnnB2BCausalConv1dForward",
                        {x, projection, mixer, bias, out("y").shaped(signal), out("yGated").shaped(signal)}, sizes));
  rows.push_back(launch(
      newestKnownCudnn, "cudnnB2BCausalConv1dBackward",
      {x, projection, mixer, bias, in("y").shaped(signal), in("dy").shaped(signal), out("dx").shaped(inputs),
       out("dweightsProj").shaped(of<true, Channels, Three, ProjectionKernel>),
       out("dweightsMixer").shaped(of<true, Channels, MixerKernel>), out("dskipBias").shaped(of<true, Channels>)},
      sizes, {dataType("dwDataType")}));
}

void addFourier(Rows& rows) {
  constexpr int64_t version = 92600;
  const auto signal = [](const Spec& buffer) {
    return buffer.shaped(of<false, Batch, Channels, Steps>).aligned(to<16>);
  };
  const auto kernel = [](const Spec& buffer) { return buffer.shaped(of<false, Channels, Kernel>).aligned(to<16>); };
  const Spec x = signal(in("x")), weight = kernel(in("weight")), y = signal(out("y")), dy = signal(in("dy")),
             dx = signal(out("dx")), dweight = kernel(out("dweight"));
  const Spec size = positive("kernelSize"), type = floatType("dataType", {DataType::BFloat16});
  const Specs spaces{
      space("workspace", "workspaceSizeInBytes").as("workSpace").aligned(to<16>), byteCount("workspaceSizeInBytes"),
      space("reserveSpace", "reserveSpaceSizeInBytes").aligned(to<16>), byteCount("reserveSpaceSizeInBytes")};
  rows.push_back(launch(version, "cudnnFFTCausalConv1dForward", {x, weight, y}, {size, type}));
  rows.push_back(launch(version, "cudnnFFTCausalConv1dBackward", {x, weight, dy, dx, dweight}, {size, type}));
  rows.push_back(launch(version, "cudnnLongFFTCausalConv1dForward", {x, weight, y}, {size, type}, spaces));
  rows.push_back(launch(version, "cudnnLongFFTCausalConv1dBackward", {dy, dx, dweight}, {size, type}, spaces));
  rows.push_back(since(version, row("cudnnLongFFTCausalConv1dGetBufferSizes", Purpose::Query,
                                    {positive("batch"), positive("dim"), positive("seqLen"), size, type,
                                     sizeResult("workspaceSizeInBytes"), sizeResult("reserveSpaceSizeInBytes")})));
}

}  // namespace

Rows causalConvolution() {
  Rows rows{since(92200, row("cudnnSubquadraticOpsVersionCheck", Purpose::Manage, {}))};
  addDirect<Channels, Steps>(rows, 92200, "cudnnCausalConv1dForward", "cudnnCausalConv1dBackward");
  addDirect<Steps, Channels>(rows, newestKnownCudnn, "cudnnCausalConv1dNwhForward", "cudnnCausalConv1dNwhBackward");
  addBackToBack(rows);
  addFourier(rows);
  return rows;
}

}  // namespace cudnncheck::rows
