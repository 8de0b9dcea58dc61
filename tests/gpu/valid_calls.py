"""One valid call, with buffers of exactly the right size, for each classic cuDNN function that computes."""

import ctypes as c
import math
import random
import struct
from typing import NamedTuple

FORMATS = {"FLOAT": "f", "HALF": "e", "DOUBLE": "d"}


class Data(NamedTuple):
    """A device buffer and its first contents. `format` is a struct code, or "" for untyped space."""

    contents: bytes
    format: str


class Call(NamedTuple):
    function: str
    arguments: dict


class ValidCalls:
    """Each method named in FAMILIES yields the calls of one family, in an order in which they can run."""

    FAMILIES = ("tensors", "convolution", "layers", "batch_norm", "normalization", "transformer", "rnn", "ctc")
    FAMILIES += ("attention",)

    def __init__(self, cudnn, driver, data_type="FLOAT", layout="NCHW", dims=(2, 8, 6, 6)):
        self.cudnn, self.driver, self.dims = cudnn, driver, list(dims)
        self.type, self.layout = "DATA_" + data_type, "TENSOR_" + layout
        self.format = FORMATS[data_type]
        self.wide_type, self.wide_format = ("DATA_DOUBLE", "d") if data_type == "DOUBLE" else ("DATA_FLOAT", "f")
        scalar = c.c_double if data_type == "DOUBLE" else c.c_float
        self.one, self.zero = c.byref(scalar(1)), c.byref(scalar(0))
        self.handle = cudnn.create("Create")
        self.random = random.Random(1)
        self.desc = self.tensor(self.dims)

    def call(self, function, *values):
        names = [p.name for p in self.cudnn.parameters(function)]
        return Call(function, dict(zip(names, (self.handle, *values), strict=True)))

    def tensor(self, dims, data_type=None):
        return self.cudnn.descriptor("Tensor", "SetTensor4dDescriptor", self.layout, data_type or self.type, *dims)

    def packed(self, dims):
        strides = [math.prod(dims[i + 1 :]) for i in range(len(dims))]
        return self.cudnn.descriptor("Tensor", "SetTensorNdDescriptor", self.type, len(dims), dims, strides)

    def filter(self, dims):
        return self.cudnn.descriptor("Filter", "SetFilter4dDescriptor", self.type, self.layout, *dims)

    def activation(self, mode="RELU"):
        return self.cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_" + mode, "PROPAGATE_NAN", 0)

    def data(self, dims=None, code=None, largest=1):
        count, code = math.prod(dims or self.dims), code or self.format
        pattern = [largest * self.random.uniform(0.1, 1) for _ in range(min(count, 1009))]
        contents = struct.pack(f"{len(pattern)}{code}", *pattern) * (count // len(pattern) + 1)
        return Data(contents[: count * struct.calcsize(code)], code)

    @staticmethod
    def integers(values):
        return Data(struct.pack(f"{len(values)}i", *values), "i")

    @staticmethod
    def space(size):
        return Data(bytes(size), "") if size else None

    def tensors(self):
        cudnn, d, data, one, zero = self.cudnn, self.desc, self.data, self.one, self.zero
        yield self.call("TransformTensor", one, d, data(), zero, d, data())
        yield self.call("AddTensor", one, d, data(), one, d, data())
        yield self.call("SetTensor", d, data(), c.create_string_buffer(struct.pack(self.format, 1)))
        yield self.call("ScaleTensor", d, data(), one)
        op = cudnn.descriptor("OpTensor", "SetOpTensorDescriptor", "OP_TENSOR_MUL", self.wide_type, "PROPAGATE_NAN")
        yield self.call("OpTensor", op, one, d, data(), one, d, data(), zero, d, data())
        settings = ("REDUCE_TENSOR_MAX", self.wide_type, "PROPAGATE_NAN", "REDUCE_TENSOR_FLATTENED_INDICES")
        reduce = cudnn.descriptor("ReduceTensor", "SetReduceTensorDescriptor", *settings, "32BIT_INDICES")
        reduced = [1, self.dims[1], 1, 1]
        r = self.tensor(reduced)
        indices = cudnn.sizes("GetReductionIndicesSize", self.handle, reduce, d, r)
        work = cudnn.sizes("GetReductionWorkspaceSize", self.handle, reduce, d, r)
        spaces = (self.space(indices), indices, self.space(work), work)
        yield self.call("ReduceTensor", reduce, *spaces, one, d, data(), zero, r, data(reduced))
        settings = (4, self.layout, [0] * 4, [0] * 4, None, "TRANSFORM_FOLD")
        transform = cudnn.descriptor("TensorTransform", "SetTensorTransformDescriptor", *settings)
        yield self.call("TransformTensorEx", transform, one, d, data(), zero, d, data())
        f = self.filter(self.dims)
        yield self.call("TransformFilter", transform, one, f, data(), zero, f, data())

    def convolution(self):
        cudnn, d, data, one, zero = self.cudnn, self.desc, self.data, self.one, self.zero
        channels = self.dims[1]
        w, bias = [channels, channels, 3, 3], [1, channels, 1, 1]
        f, b = self.filter(w), self.tensor(bias)
        settings = (1, 1, 1, 1, 1, 1, "CROSS_CORRELATION", self.wide_type)
        conv = cudnn.descriptor("Convolution", "SetConvolution2dDescriptor", *settings)

        def plan(direction, algo, first, second, output):
            query = f"GetConvolution{direction}WorkspaceSize"
            size = cudnn.sizes(query, self.handle, first, second, conv, output, "CONVOLUTION_" + algo)
            return conv, "CONVOLUTION_" + algo, self.space(size), size

        forward = plan("Forward", "FWD_ALGO_IMPLICIT_PRECOMP_GEMM", d, f, d)
        yield self.call("ConvolutionForward", one, d, data(), f, data(w), *forward, zero, d, data())
        fused = (one, d, data(), b, data(bias), self.activation(), d, data())
        yield self.call("ConvolutionBiasActivationForward", one, d, data(), f, data(w), *forward, *fused)
        backward = plan("BackwardData", "BWD_DATA_ALGO_1", f, d, d)
        yield self.call("ConvolutionBackwardData", one, f, data(w), d, data(), *backward, zero, d, data())
        backward = plan("BackwardFilter", "BWD_FILTER_ALGO_1", d, d, f)
        yield self.call("ConvolutionBackwardFilter", one, d, data(), d, data(), *backward, zero, f, data(w))
        yield self.call("ConvolutionBackwardBias", one, d, data(), zero, b, data(bias))
        yield self.call("Im2Col", d, data(), f, conv, data([*self.dims, 9]))
        search = (1, c.byref(c.c_int()), c.create_string_buffer(48), self.space(1 << 16), 1 << 16)
        yield self.call("FindConvolutionForwardAlgorithmEx", d, data(), f, data(w), conv, d, data(), *search)
        yield self.call("FindConvolutionBackwardDataAlgorithmEx", f, data(w), d, data(), conv, d, data(), *search)
        yield self.call("FindConvolutionBackwardFilterAlgorithmEx", d, data(), d, data(), conv, f, data(w), *search)
        vector = cudnn.descriptor("Filter", "SetFilter4dDescriptor", "DATA_INT8x32", "TENSOR_NCHW_VECT_C", 32, 32, 3, 3)
        filters, biases = [data([32 * 32 * 9 // 4], "f") for _ in "io"], [data([32], "f") for _ in "io"]
        yield self.call("ReorderFilterAndBias", vector, "DEFAULT_REORDER", *filters, 1, *biases)

    def layers(self):
        cudnn, d, data, one, zero = self.cudnn, self.desc, self.data, self.one, self.zero

        def both_ways(name, *settings, inputs=3):
            yield self.call(name + "Forward", *settings, one, d, data(), zero, d, data())
            read = [value for _ in range(inputs) for value in (d, data())]
            yield self.call(name + "Backward", *settings, one, *read, zero, d, data())

        yield from both_ways("Activation", self.activation("TANH"))
        yield from both_ways("Softmax", "SOFTMAX_ACCURATE", "SOFTMAX_MODE_CHANNEL", inputs=2)
        settings = ("POOLING_MAX_DETERMINISTIC", "PROPAGATE_NAN", 3, 3, 1, 1, 1, 1)
        yield from both_ways("Pooling", cudnn.descriptor("Pooling", "SetPooling2dDescriptor", *settings))
        lrn = cudnn.descriptor("LRN", "SetLRNDescriptor", 5, 1, 0.75, 2)
        yield from both_ways("LRNCrossChannel", lrn, "LRN_CROSS_CHANNEL_DIM1")
        size = cudnn.sizes("DropoutGetReserveSpaceSize", d)
        dropout, reserve = self.dropout(0.5), self.space(size)
        yield self.call("DropoutForward", dropout, d, data(), d, data(), reserve, size)
        yield self.call("DropoutBackward", dropout, d, data(), d, data(), reserve, size)
        if self.layout == "TENSOR_NCHW":
            head = (lrn, "DIVNORM_PRECOMPUTED_MEANS", one, d, data(), data())
            yield self.call("DivisiveNormalizationForward", *head, data(), data(), zero, d, data())
            yield self.call("DivisiveNormalizationBackward", *head, data(), data(), data(), zero, d, data(), data())

    def dropout(self, probability):
        size = self.cudnn.sizes("DropoutGetStatesSize", self.handle)
        settings = (self.handle, probability, self.driver.allocate(size), size, 7)
        return self.cudnn.descriptor("Dropout", "SetDropoutDescriptor", *settings)

    def per_channel(self, count):
        return [self.data([self.dims[1]], self.wide_format) for _ in range(count)]

    def batch_norm(self):
        cudnn, d, data, one, zero, stats = self.cudnn, self.desc, self.data, self.one, self.zero, self.per_channel
        mode = "BATCHNORM_SPATIAL_PERSISTENT"
        p = cudnn.descriptor("Tensor", "DeriveBNTensorDescriptor", d, mode)
        head = (mode, one, zero, d, data(), d, data(), p)
        yield self.call("BatchNormalizationForwardInference", *head, *stats(4), 1e-5)
        yield self.call("BatchNormalizationForwardTraining", *head, *stats(2), 0.1, *stats(2), 1e-5, *stats(2))
        tensors = (d, data(), d, data(), d, data())
        yield self.call(
            "BatchNormalizationBackward", mode, one, zero, one, zero, *tensors, p, *stats(3), 1e-5, *stats(2)
        )

        fused = self.layout == "TENSOR_NHWC" and self.format == "e"
        how = (mode, "BATCHNORM_OPS_BN_ADD_ACTIVATION" if fused else "BATCHNORM_OPS_BN")
        relu, z = (self.activation(), d) if fused else (None, None)
        size = cudnn.sizes("GetBatchNormalizationTrainingExReserveSpaceSize", self.handle, *how, relu, d)
        reserve = (self.space(size), size)
        work = cudnn.sizes("GetBatchNormalizationForwardTrainingExWorkspaceSize", self.handle, *how, d, z, d, p, relu)
        x, y, saved = data(), data(), stats(2)
        tail = (p, *stats(2), 0.1, *stats(2), 1e-5, *saved, relu, self.space(work), work, *reserve)
        yield self.call("BatchNormalizationForwardTrainingEx", *how, one, zero, d, x, z, z and data(), d, y, *tail)
        work = cudnn.sizes("GetBatchNormalizationBackwardExWorkspaceSize", self.handle, *how, d, z, d, z, d, p, relu)
        tensors = (d, x, z, z and y, d, data(), z, z and data(), d, data())
        scale, bias, *gradients = stats(4)
        tail = (p, scale, z and bias, *gradients, 1e-5, *saved, relu, self.space(work), work, *reserve)
        yield self.call("BatchNormalizationBackwardEx", *how, one, zero, one, zero, *tensors, *tail)

    def normalization(self):
        cudnn, d, data, one, zero, stats = self.cudnn, self.desc, self.data, self.one, self.zero, self.per_channel
        how = ("NORM_PER_CHANNEL", "NORM_OPS_NORM", "NORM_ALGO_STANDARD")
        p, m = (cudnn.create("CreateTensorDescriptor") for _ in range(2))
        cudnn.call("DeriveNormTensorDescriptor", p, m, d, how[0], 1)
        head, no_fusion = (*how, one, zero, d, data(), p, *stats(2)), (None, None, None)
        yield self.call("NormalizationForwardInference", *head, m, *stats(2), *no_fusion, d, data(), 1e-5, 1)
        tail = (None, 0, None, 0, 1)
        statistics = (0.1, m, *stats(2), 1e-5, *stats(2))
        yield self.call("NormalizationForwardTraining", *head, *statistics, *no_fusion, d, data(), *tail)
        tensors = (d, data(), None, None, d, data(), None, None, d, data())
        parameters = (p, *stats(1), None, *stats(2), 1e-5, m, *stats(2), None)
        yield self.call("NormalizationBackward", *how, one, zero, one, zero, *tensors, *parameters, *tail)

    def transformer(self):
        d, data, one, zero = self.desc, self.data, self.one, self.zero
        n, _, h, w = self.dims
        settings = ("SAMPLER_BILINEAR", self.type, 4, self.dims)
        st = self.cudnn.descriptor("SpatialTransformer", "SetSpatialTransformerNdDescriptor", *settings)
        theta, grid = [n, 2, 3], [n, h, w, 2]
        yield self.call("SpatialTfGridGeneratorForward", st, data(theta), data(grid))
        yield self.call("SpatialTfGridGeneratorBackward", st, data(grid), data(theta))
        yield self.call("SpatialTfSamplerForward", st, one, d, data(), data(grid), zero, d, data())
        gradients = (zero, d, data(), one, d, data(), data(grid), zero, data(grid))
        yield self.call("SpatialTfSamplerBackward", st, one, d, data(), *gradients)

    def rnn(self):
        cudnn, data = self.cudnn, self.data
        batch, width, steps = self.dims[:3]
        lengths = [steps] + [steps - 1] * (batch - 1)
        kind = ("RNN_ALGO_STANDARD", "LSTM", "RNN_DOUBLE_BIAS", "UNIDIRECTIONAL", "LINEAR_INPUT")
        sizes = (self.type, self.wide_type, "DEFAULT_MATH", width, width, width, 2, self.dropout(0), 1)
        rnn = cudnn.descriptor("RNN", "SetRNNDescriptor_v8", *kind, *sizes)
        packed = self.layout == "TENSOR_NCHW"
        layout = "RNN_DATA_LAYOUT_" + ("SEQ_MAJOR_PACKED" if packed else "BATCH_MAJOR_UNPACKED")
        s = cudnn.descriptor("RNNData", "SetRNNDataDescriptor", self.type, layout, steps, batch, width, lengths, None)
        sequence, state = [sum(lengths) if packed else steps * batch, width], [2, batch, width]
        h = self.packed(state)
        size = cudnn.sizes("GetRNNWeightSpaceSize", self.handle, rnn)
        work, reserve = cudnn.sizes("GetRNNTempSpaceSizes", self.handle, rnn, "FWD_MODE_TRAINING", s, count=2)
        weights = data([size // struct.calcsize(self.format)], largest=1 / width)
        spaces = (work, self.space(work), reserve, self.space(reserve))
        x, y, hx, cx = data(sequence), data(sequence), data(state), data(state)
        states = (h, hx, data(state), h, cx, data(state))
        yield self.call("RNNForward", rnn, "FWD_MODE_TRAINING", None, s, x, s, y, *states, size, weights, *spaces)
        states = (h, hx, data(state), data(state), h, cx, data(state), data(state))
        sequences = (s, y, data(sequence), s, data(sequence))
        yield self.call("RNNBackwardData_v8", rnn, None, *sequences, *states, size, weights, *spaces)
        gradient = Data(bytes(size), self.format)
        yield self.call(
            "RNNBackwardWeights_v8", rnn, "WGRAD_MODE_ADD", None, s, x, h, hx, s, y, size, gradient, *spaces
        )

    def ctc(self):
        if self.format != "f":
            return
        cudnn, data, algo = self.cudnn, self.data, "CTC_LOSS_ALGO_DETERMINISTIC"
        settings = (self.type, "LOSS_NORMALIZATION_SOFTMAX", "CTC_ZERO_OOB_GRADIENTS", 8)
        ctc = cudnn.descriptor("CTCLoss", "SetCTCLossDescriptor_v9", *settings)
        dims, targets = [20, 2, 10], ([1, 2, 3, 4, 5], [3, 2], [20, 20])
        p = self.packed(dims)
        work = cudnn.sizes("GetCTCLossWorkspaceSize", self.handle, p, p, *targets, algo, ctc)
        yield self.call("CTCLoss", p, data(dims), *targets, data([2]), p, data(dims), algo, ctc, self.space(work), work)
        work = cudnn.sizes("GetCTCLossWorkspaceSize_v8", self.handle, algo, ctc, p, p)
        inputs = (p, data(dims), *map(self.integers, targets))
        yield self.call("CTCLoss_v8", algo, ctc, *inputs, data([2]), p, data(dims), work, self.space(work))

    def attention(self):
        cudnn, data = self.cudnn, self.data
        batch, width, steps = self.dims[:3]
        sizes = (width,) * 7 + (steps, steps, batch, 1)
        settings = (0, 2, 0.5, self.type, self.type, "DEFAULT_MATH", None, None, *sizes)
        attn = cudnn.descriptor("Attn", "SetAttnDescriptor", *settings)
        dims, lengths = [steps, batch, 1, width], [steps] * batch
        s = cudnn.descriptor("SeqData", "SetSeqDataDescriptor", self.type, 4, dims, [1, 2, 0, 3], batch, lengths, None)
        size, work, reserve = cudnn.sizes("GetMultiHeadAttnBuffers", self.handle, attn, count=3)
        weights = data([size // struct.calcsize(self.format)], largest=1 / width)
        spaces = (work, self.space(work), reserve, self.space(reserve))
        windows = ([0] * steps, [steps] * steps, self.integers(lengths), self.integers(lengths))
        q, k, v, dout = (data(dims) for _ in range(4))
        sequences = (s, q, data(dims), s, k, s, v, s, data(dims))
        yield self.call("MultiHeadAttnForward", attn, -1, *windows, *sequences, size, weights, *spaces)
        sequences = (s, dout, s, data(dims), q, s, data(dims), k, s, data(dims), v)
        yield self.call("MultiHeadAttnBackwardData", attn, *windows, *sequences, size, weights, *spaces)
        tail = (size, weights, Data(bytes(size), self.format), *spaces)
        yield self.call("MultiHeadAttnBackwardWeights", attn, "WGRAD_MODE_SET", s, q, s, k, s, v, s, dout, *tail)
