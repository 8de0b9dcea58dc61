"""Random calls of each family whose shapes agree. Whether cuDNN supports the combination is left to chance."""

from gpu.differential.values import Call, Descriptor, DeviceInts, Size, Tensor

FLOAT, HALF, DOUBLE = "DATA_FLOAT", "DATA_HALF", "DATA_DOUBLE"
NCHW, NHWC = "TENSOR_NCHW", "TENSOR_NHWC"
NAN = "PROPAGATE_NAN"


def wide(data_type):
    return DOUBLE if data_type == DOUBLE else FLOAT


def descriptor(kind, setter="", amendments=(), **fields):
    return Descriptor(kind, setter or f"Set{kind}Descriptor", fields, amendments)


class Draws:
    """Each method in FAMILIES returns one call."""

    FAMILIES = ("convolution",) * 4 + ("batch_norm", "normalization", "rnn") * 2
    FAMILIES += ("fused_convolution", "convolution_helpers", "pooling", "activation", "softmax", "lrn", "dropout")
    FAMILIES += ("arithmetic", "reduction", "transform", "ctc", "attention", "transformer")

    def __init__(self, random, headers):
        self.random, self.headers = random, headers
        self.type = self.pick(FLOAT, FLOAT, FLOAT, HALF, HALF, HALF, DOUBLE, "DATA_BFLOAT16")
        self.format = self.pick(NCHW, NHWC)
        spatial = [random.randint(3, 9) for _ in range(self.pick(2, 2, 2, 3))]
        self.dims = [self.pick(1, 2, 4), self.pick(2, 3, 4, 6, 8, 16), *spatial]

    def pick(self, *choices):
        return self.random.choice(choices)

    def member(self, enum):
        names = [name for name in self.headers.enums[f"cudnn{enum}_t"] if not name.endswith("_COUNT")]
        return self.pick(*names).removeprefix("CUDNN_")

    def tensor(self, dims=None, data_type=None, kind="Tensor"):
        return Tensor(data_type or self.type, list(dims or self.dims), self.format, kind=kind)

    def dense(self, dims):
        tensor = Tensor(self.type, dims)
        tensor.strides = tensor.packed_strides()
        return tensor

    def tensors(self, *names):
        return {name: self.tensor() for name in names}

    def per_channel(self, channels):
        return [1, channels] + [1] * (len(self.dims) - 2)

    def activation_of(self, mode):
        return descriptor("Activation", mode=mode, reluNanOpt=NAN, coef=1.0)

    def convolution_parts(self, integers=False):
        compute = self.pick(HALF, FLOAT, FLOAT) if self.type == HALF else wide(self.type)
        if integers:
            self.dims = [self.dims[0], self.pick(3, 4, 8, 32), *self.dims[2:4]]
            self.type, compute, self.format = "DATA_INT8", "DATA_INT32", self.pick(NHWC, NHWC, NCHW)
            if self.dims[1] % 4 == 0 and self.random.random() < 0.3:
                self.type, self.format = "DATA_INT8x4", "TENSOR_NCHW_VECT_C"
        n, c, *inputs = self.dims
        groups = self.pick(1, 1, 1, c, 2 if c % 2 == 0 else 1) if not integers else 1
        k, rank = groups * self.pick(4, 8, 4 if integers else 1), len(inputs)
        size, stride, dilation = self.pick(1, 3, 3, 5), self.pick(1, 1, 2), self.pick(1, 1, 1, 2)
        reach = (size - 1) * dilation + 1
        padding = self.pick(reach // 2, 0 if reach <= min(inputs) else reach // 2)
        conv = descriptor(
            "Convolution",
            "SetConvolutionNdDescriptor",
            ("SetConvolutionGroupCount", "SetConvolutionMathType"),
            padA=[padding] * rank,
            filterStrideA=[stride] * rank,
            dilationA=[dilation] * rank,
            mode=self.pick("CROSS_CORRELATION", "CROSS_CORRELATION", "CONVOLUTION"),
            computeType=compute,
            groupCount=groups,
            mathType=self.pick("DEFAULT_MATH", self.member("MathType")),
        )
        y = self.tensor([n, k] + [1 + (length + 2 * padding - reach) // stride for length in inputs])
        return self.tensor(), self.tensor([k, c // groups] + [size] * rank, kind="Filter"), conv, y

    def convolution(self):
        direction = self.pick("Forward", "Forward", "BackwardData", "BackwardFilter")
        x, w, conv, y = self.convolution_parts(direction == "Forward" and self.random.random() < 0.15)
        enum, usual, descriptors = {
            "Forward": ("Fwd", "FWD_ALGO_IMPLICIT_PRECOMP_GEMM", {"xDesc": x, "wDesc": w, "yDesc": y}),
            "BackwardData": ("BwdData", "BWD_DATA_ALGO_1", {"wDesc": w, "dyDesc": y, "dxDesc": x}),
            "BackwardFilter": ("BwdFilter", "BWD_FILTER_ALGO_1", {"xDesc": x, "dyDesc": y, "dwDesc": w}),
        }[direction]
        algo = self.pick("CONVOLUTION_" + usual, self.member(f"Convolution{enum}Algo"))
        query = f"GetConvolution{direction}WorkspaceSize"
        asked = self.pick(*[None] * 12, query, f"GetConvolution{direction}Algorithm_v7")
        if self.random.random() < 0.01:
            asked = f"FindConvolution{direction}Algorithm"
        if asked:
            first, second, _, third = (p.name for p in self.headers.functions["cudnn" + asked].parameters[1:5])
            last = {"algo": algo} if asked == query else {"requestedAlgoCount": 2}
            return Call(
                asked, dict(zip((first, second, third), descriptors.values(), strict=True), convDesc=conv, **last)
            )
        size = Size(query, {"gradDesc": "dwDesc"})
        return Call("Convolution" + direction, dict(descriptors, convDesc=conv, algo=algo, workSpaceSizeInBytes=size))

    def fused_convolution(self):
        integers = self.random.random() < 0.2
        x, w, conv, y = self.convolution_parts(integers)
        bias = Tensor(FLOAT if integers else self.type, self.per_channel(y.dims[1]))
        mode = self.pick("ACTIVATION_RELU", "ACTIVATION_IDENTITY", self.member("ActivationMode"))
        algo = self.pick(*["CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM"] * 2, self.member("ConvolutionFwdAlgo"))
        arguments = {"xDesc": x, "wDesc": w, "convDesc": conv, "algo": algo, "zDesc": y, "biasDesc": bias, "yDesc": y}
        arguments |= {"activationDesc": self.activation_of(mode)}
        arguments |= {"workSpaceSizeInBytes": Size("GetConvolutionForwardWorkspaceSize")}
        return Call("ConvolutionBiasActivationForward", arguments)

    def convolution_helpers(self):
        x, w, conv, y = self.convolution_parts()
        sizing = {"convDesc": conv, "inputTensorDesc": x, "filterDesc": w, "nbDims": len(x.dims)}
        return self.pick(
            *[Call("ConvolutionBackwardBias", {"dyDesc": y, "dbDesc": self.tensor(self.per_channel(y.dims[1]))})] * 3,
            Call("Im2Col", {"xDesc": x, "wDesc": w, "convDesc": conv}),
            Call("GetConvolutionNdForwardOutputDim", sizing),
        )

    def statistics(self, mode):
        dims = [1, *self.dims[1:]] if mode.endswith("PER_ACTIVATION") else self.per_channel(self.dims[1])
        return Tensor(wide(self.type), dims)

    def fused_arguments(self, ops, backward):
        """The descriptors that go with these ops."""
        adds, activates = "ADD" in ops, ops.endswith("ACTIVATION")
        if activates and self.random.random() < 0.6:
            self.format, self.type = NHWC, self.pick(HALF, HALF, FLOAT)
        arguments = self.tensors("xDesc", "yDesc", *(("dyDesc", "dxDesc") if backward else ()))
        arguments["dzDesc" if backward else "zDesc"] = self.tensor() if adds else None
        mode = self.pick(*["ACTIVATION_RELU"] * 5, self.member("ActivationMode"))
        return arguments | {"activationDesc": self.activation_of(mode) if activates else None, "epsilon": 1e-5}

    def batch_norm(self):
        form = self.pick("ForwardInference", "ForwardTraining", "Backward", *["ForwardTrainingEx", "BackwardEx"] * 2)
        backward, mode = form.startswith("Backward"), self.member("BatchNormMode")
        if form.endswith("Ex"):
            mode, ops = self.pick(mode, "BATCHNORM_SPATIAL_PERSISTENT"), self.member("BatchNormOps")
            arguments = self.fused_arguments(ops, backward) | {"bnOps": ops}
            arguments["workSpaceSizeInBytes"] = Size(f"GetBatchNormalization{form}WorkspaceSize")
            arguments["reserveSpaceSizeInBytes"] = Size("GetBatchNormalizationTrainingExReserveSpaceSize")
        else:
            arguments = self.tensors("xDesc", *(("dyDesc", "dxDesc") if backward else ("yDesc",))) | {"epsilon": 1e-5}
        arguments["dBnScaleBiasDesc" if backward else "bnScaleBiasMeanVarDesc"] = self.statistics(mode)
        return Call("BatchNormalization" + form, arguments | {"mode": mode, "exponentialAverageFactor": 0.1})

    def normalization(self):
        form = self.pick("ForwardInference", "ForwardTraining", "Backward")
        mode = self.pick("NORM_PER_CHANNEL", self.member("NormMode"))
        ops = self.pick("NORM_OPS_NORM", self.member("NormOps"))
        arguments = self.fused_arguments(ops, form == "Backward")
        arguments["dNormScaleBiasDesc" if form == "Backward" else "normScaleBiasDesc"] = self.statistics(mode)
        arguments |= {"normMeanVarDesc": self.statistics(mode), "exponentialAverageFactor": 0.1, "groupCnt": 1}
        arguments["workSpaceSizeInBytes"] = Size(f"GetNormalization{form}WorkspaceSize")
        arguments["reserveSpaceSizeInBytes"] = Size("GetNormalizationTrainingReserveSpaceSize")
        return Call("Normalization" + form, arguments | {"mode": mode, "normOps": ops, "algo": self.member("NormAlgo")})

    def both_ways(self, name, settings, output=None):
        x, y = self.tensor(), self.tensor(output)
        arguments = settings | {"xDesc": x, "yDesc": y, "dxDesc": x, "dyDesc": y}
        return Call(name + self.pick("Forward", "Backward"), arguments)

    def pooling(self):
        rank, size, stride, padding = len(self.dims) - 2, self.pick(2, 3), self.pick(1, 2), self.pick(0, 1)
        window = {"windowDimA": [size] * rank, "paddingA": [padding] * rank, "strideA": [stride] * rank}
        mode = self.member("PoolingMode")
        pooling = descriptor("Pooling", "SetPoolingNdDescriptor", mode=mode, maxpoolingNanOpt=NAN, **window)
        output = self.dims[:2] + [1 + (length + 2 * padding - size) // stride for length in self.dims[2:]]
        return self.both_ways("Pooling", {"poolingDesc": pooling}, output)

    def activation(self):
        return self.both_ways("Activation", {"activationDesc": self.activation_of(self.member("ActivationMode"))})

    def softmax(self):
        return self.both_ways("Softmax", {"algo": self.member("SoftmaxAlgorithm"), "mode": self.member("SoftmaxMode")})

    def lrn(self):
        settings = {"normDesc": descriptor("LRN", lrnN=self.pick(1, 3, 5), lrnAlpha=1e-4, lrnBeta=0.75, lrnK=2.0)}
        if self.random.random() < 0.6:
            return self.both_ways("LRNCrossChannel", settings | {"lrnMode": "LRN_CROSS_CHANNEL_DIM1"})
        settings |= {"mode": "DIVNORM_PRECOMPUTED_MEANS", "dXdMeansDesc": self.tensor()}
        return self.both_ways("DivisiveNormalization", settings)

    def dropout(self):
        dropout = descriptor("Dropout", "RestoreDropoutDescriptor", dropout=0.5, seed=1)
        dropout.fields["stateSizeInBytes"] = Size("DropoutGetStatesSize")
        size = Size("DropoutGetReserveSpaceSize")
        forward = Call("DropoutForward", self.tensors("xdesc", "ydesc"))
        backward = Call("DropoutBackward", self.tensors("dydesc", "dxdesc"), [forward])
        forward.arguments |= {"dropoutDesc": dropout, "reserveSpaceSizeInBytes": size}
        backward.arguments |= {"dropoutDesc": dropout, "reserveSpaceSizeInBytes": Size(size.query, {"xdesc": "dydesc"})}
        return self.pick(forward, Call(backward.function, backward.arguments, [forward]))

    def broadcast(self):
        return self.tensor([self.pick(1, length) for length in self.dims])

    def arithmetic(self):
        settings = {"opTensorOp": self.member("OpTensorOp"), "opTensorCompType": wide(self.type), "opTensorNanOpt": NAN}
        operands = self.tensors("aDesc", "cDesc") | {"bDesc": self.broadcast()}
        return self.pick(
            *[Call("OpTensor", operands | {"opTensorDesc": descriptor("OpTensor", **settings)})] * 3,
            *[Call("AddTensor", {"aDesc": self.broadcast(), "cDesc": self.tensor()})] * 3,
            Call(self.pick("ScaleTensor", "SetTensor"), self.tensors("yDesc")),
        )

    def reduction(self):
        reduction = descriptor(
            "ReduceTensor",
            reduceTensorOp=self.member("ReduceTensorOp"),
            reduceTensorCompType=wide(self.type),
            reduceTensorNanOpt=NAN,
            reduceTensorIndices=self.pick("REDUCE_TENSOR_NO_INDICES", self.member("ReduceTensorIndices")),
            reduceTensorIndicesType="32BIT_INDICES",
        )
        arguments = {"reduceTensorDesc": reduction, "aDesc": self.tensor(), "cDesc": self.broadcast()}
        arguments["indicesSizeInBytes"] = Size("GetReductionIndicesSize")
        return Call("ReduceTensor", arguments | {"workspaceSizeInBytes": Size("GetReductionWorkspaceSize")})

    def transform(self):
        function = self.pick("TransformTensor", "TransformTensor", "TransformTensorEx", "TransformFilter")
        kind = "Filter" if function == "TransformFilter" else "Tensor"
        source, self.format = self.tensor(kind=kind), self.pick(NCHW, NHWC)
        if function == "TransformTensor":
            return Call(function, {"xDesc": source, "yDesc": self.tensor()})
        before, after = ([0, *(self.pick(0, 0, 1) for _ in self.dims[1:])] for _ in range(2))
        settings = {"padBeforeA": before, "padAfterA": after, "foldA": None, "direction": "TRANSFORM_FOLD"}
        transform = descriptor("TensorTransform", destFormat=self.format, **settings)
        padded = self.tensor(list(map(sum, zip(self.dims, before, after, strict=True))), kind=kind)
        return Call(
            function, {"transDesc": transform, "srcDesc": source, "destDesc": padded, "beta": self.pick(0, 0, 0, 1)}
        )

    def transformer(self):
        self.dims = self.dims[:4]
        settings = {"samplerType": "SAMPLER_BILINEAR", "dataType": self.type, "dimA": self.dims}
        transformer = descriptor("SpatialTransformer", "SetSpatialTransformerNdDescriptor", **settings)
        name = "SpatialTf" + self.pick("Sampler", "Sampler", "Sampler", "GridGenerator")
        return self.both_ways(name, {"stDesc": transformer})

    def ctc(self):
        batch, self.type = self.dims[0], self.pick(FLOAT, FLOAT, FLOAT, self.type)
        loss = descriptor("CTCLoss", "SetCTCLossDescriptor_v8", compType=FLOAT, gradMode=NAN, maxLabelLength=8)
        loss.fields["normMode"] = self.member("LossNormalizationMode")
        arguments = {name: self.dense([20, batch, 10]) for name in ("probsDesc", "gradientsDesc")}
        arguments |= {"ctcLossDesc": loss, "algo": self.member("CTCLossAlgo")}
        targets = {"labels": [1, 2, 3] * 400, "labelLengths": [3] * batch, "inputLengths": [20] * batch}
        if self.random.random() < 0.5:
            arguments |= {name: DeviceInts(values + [1] * 8) for name, values in targets.items()}
            return Call("CTCLoss_v8", arguments | {"workSpaceSizeInBytes": Size("GetCTCLossWorkspaceSize_v8")})
        on_host = {name: "host" + name[0].upper() + name[1:] for name in targets}
        arguments |= {on_host[name]: values for name, values in targets.items()}
        return Call("CTCLoss", arguments | {"workSpaceSizeInBytes": Size("GetCTCLossWorkspaceSize", on_host)})

    def rnn(self):
        cell, directions, layers = self.member("RNNMode"), self.pick(1, 2), self.pick(1, 2)
        algo = self.pick(*["RNN_ALGO_STANDARD"] * 3, self.member("RNNAlgo"))
        standard, skips = algo == "RNN_ALGO_STANDARD", self.random.random() < 0.15
        batch, steps, hidden = self.dims[0], self.dims[2], self.pick(8, 16)
        inputs, outputs = (
            hidden if skips else self.dims[1],
            self.pick(4, hidden) if standard and cell == "LSTM" else hidden,
        )
        rnn = descriptor("RNN", "SetRNNDescriptor_v8", algo=algo, cellMode=cell, dropoutDesc=None, auxFlags=1)
        rnn.fields |= {"biasMode": self.member("RNNBiasMode") if standard else "RNN_DOUBLE_BIAS"}
        rnn.fields |= {"dirMode": ("UNIDIRECTIONAL", "BIDIRECTIONAL")[directions - 1], "numLayers": layers}
        rnn.fields |= {"inputMode": "SKIP_INPUT" if skips else "LINEAR_INPUT", "mathType": self.member("MathType")}
        rnn.fields |= {"dataType": self.type, "mathPrec": wide(self.type)}
        rnn.fields |= {"inputSize": inputs, "hiddenSize": hidden, "projSize": outputs}
        lengths = [steps] + [steps - self.pick(0, 1) if batch == 2 else steps] * (batch - 1)
        common = {"dataType": self.type, "layout": self.member("RNNDataLayout"), "maxSeqLength": steps}
        common |= {"batchSize": batch, "seqLengthArray": lengths, "paddingFill": None}
        arguments = {
            "rnnDesc": rnn,
            "fwdMode": "FWD_MODE_TRAINING",
            "addGrad": "WGRAD_MODE_ADD",
            "devSeqLengths": None,
            "xDesc": descriptor("RNNData", vectorSize=inputs, **common),
            "yDesc": descriptor("RNNData", vectorSize=outputs * directions, **common),
            "hDesc": self.dense([layers * directions, batch, outputs]),
            "cDesc": self.dense([layers * directions, batch, hidden]),
            "weightSpaceSize": Size("GetRNNWeightSpaceSize"),
            "workSpaceSize": Size("GetRNNTempSpaceSizes"),
            "reserveSpaceSize": Size("GetRNNTempSpaceSizes", which=1),
        }
        inference = Call("RNNForward", arguments | {"fwdMode": "FWD_MODE_INFERENCE"})
        return self.pick(
            inference, *self.training("RNN", ("Forward", "BackwardData_v8", "BackwardWeights_v8"), arguments)
        )

    @staticmethod
    def training(stem, steps, arguments):
        return [
            Call(stem + step, arguments, [Call(stem + earlier, arguments) for earlier in steps[:index]])
            for index, step in enumerate(steps)
        ]

    def attention(self):
        batch, width, steps, keys = self.dims[:4]
        projected, output, heads = self.pick(0, 4, 8), self.pick(0, width), self.pick(1, 2)
        attn = descriptor("Attn", attnMode=self.pick(0, 2), nHeads=heads, smScaler=0.5, dataType=self.type)
        attn.fields |= {"computePrec": self.pick(self.type, wide(self.type)), "mathType": "DEFAULT_MATH"}
        attn.fields |= {"attnDropoutDesc": None, "postDropoutDesc": None, "oProjSize": output}
        attn.fields |= {f"{part}Size": width for part in "qkv"} | {f"{part}ProjSize": projected for part in "qkv"}
        attn.fields |= {"qoMaxSeqLength": steps, "kvMaxSeqLength": keys, "maxBatchSize": batch, "maxBeamSize": 1}
        axes = self.pick([1, 2, 0, 3], [0, 1, 2, 3], [2, 1, 0, 3])

        def sequences(length, vector):
            shape = {"dimA": [length, batch, 1, vector], "axes": axes, "seqLengthArray": [length] * batch}
            return descriptor("SeqData", dataType=self.type, paddingFill=None, **shape)

        arguments = {"attnDesc": attn, "currIdx": -1, "loWinIdx": [0] * 32, "hiWinIdx": [keys] * 32, "residuals": None}
        arguments |= {"addGrad": self.member("WgradMode")}
        arguments |= dict.fromkeys(("qDesc", "dqDesc"), sequences(steps, width))
        arguments |= dict.fromkeys(("kDesc", "vDesc", "dkDesc", "dvDesc"), sequences(keys, width))
        arguments |= dict.fromkeys(("oDesc", "doDesc"), sequences(steps, output or heads * (projected or width)))
        arguments |= dict.fromkeys(("devSeqLengthsQO", "devSeqLengthsDQDO"), DeviceInts([steps] * 32))
        arguments |= dict.fromkeys(("devSeqLengthsKV", "devSeqLengthsDKDV"), DeviceInts([keys] * 32))
        for which, name in enumerate(("weightSizeInBytes", "workSpaceSizeInBytes", "reserveSpaceSizeInBytes")):
            arguments[name] = Size("GetMultiHeadAttnBuffers", which=which)
        return self.pick(*self.training("MultiHeadAttn", ("Forward", "BackwardData", "BackwardWeights"), arguments))
