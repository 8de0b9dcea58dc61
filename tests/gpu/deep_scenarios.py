"""Short programs for the option deep:  deep_scenarios.py NAME.  Without a name, it lists them.

What comes before the slash in a name is the one error or warning that the scenario must draw.
"""

import ctypes as c
import struct
import sys

from gpu import graph_scenarios
from gpu.valid_calls import Data, ValidCalls
from support.graph_binding import attention, cudnn, failures, noted, tensor

BYTES, NON_BLOCKING = 64, 1
ONE, ZERO = c.c_float(1), c.c_float(0)
NORM_FORWARD, NORM_BACKWARD = "BatchNormalizationForwardTrainingEx", "BatchNormalizationBackwardEx"
# void store(float* target, long offset) { target[offset] = 1; }
STORE = b"""
.version 6.0
.target sm_52
.address_size 64
.entry _Z5storePfl(.param .u64 target, .param .u64 offset) {
  .reg .u64 base, index;
  ld.param.u64 base, [target];
  ld.param.u64 index, [offset];
  mad.lo.u64 base, index, 4, base;
  st.global.f32 [base], 0f3F800000;
  ret;
}
"""


class Stage(graph_scenarios.Stage):
    def __init__(self):
        super().__init__()
        self.floats = self.describe("FLOAT")

    def describe(self, dtype, dims=(1, 4, 2, 2)):
        return cudnn.descriptor("Tensor", "SetTensor4dDescriptor", "TENSOR_NCHW", "DATA_" + dtype, *dims)

    def holding(self, data=bytes(BYTES), size=0):
        address = self.driver.allocate(size or len(data))
        self.driver.write(address, data)
        return address

    def fresh(self):
        return self.driver.allocate(BYTES)

    def made(self, function, *arguments):
        result = c.c_void_p()
        self.driver.call(function, c.byref(result), *arguments)
        return result

    def add(self, source, target=None, beta=ZERO, descriptor=None, alpha=ONE):
        descriptor, target = descriptor or self.floats, target or self.fresh()
        noted("AddTensor", self.handle, c.byref(alpha), descriptor, source, c.byref(beta), descriptor, target)

    def copied(self, source, target=None):
        target = target or self.fresh()
        self.driver.call("cuMemcpyDtoD_v2", c.c_uint64(target), c.c_uint64(source), c.c_size_t(BYTES))
        return target

    def zeroed_on(self, stream, target=None):
        target = target or self.fresh()
        self.driver.call("cuMemsetD8Async", c.c_uint64(target), 0, c.c_size_t(BYTES), stream)
        return target

    def stored(self, target, stream=None, offset=0):
        kernel = self.made("cuModuleGetFunction", self.made("cuModuleLoadData", STORE), b"_Z5storePfl")
        values = (c.c_uint64(target), c.c_int64(offset))
        parameters = (c.c_void_p * 2)(*map(c.addressof, values))
        self.driver.call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)
        return target

    def stream(self, flags=NON_BLOCKING, of_handle=False):
        stream = self.made("cuStreamCreate", flags)
        if of_handle:
            cudnn.call("SetStream", self.handle, stream)
        return stream

    def joined_by_event(self, overwrite=False):
        producer, consumer, event = self.stream(), self.stream(of_handle=True), self.made("cuEventCreate", 0)
        x = self.zeroed_on(producer)
        self.driver.call("cuEventRecord", event, producer)
        self.driver.call("cuStreamWaitEvent", consumer, event, 0)
        self.add(x)
        if overwrite:
            self.zeroed_on(producer, x)

    def stream_is_gone(self):
        x = self.holding()
        self.driver.call("cuStreamDestroy_v2", self.stream(of_handle=True))
        self.add(x)

    def replayed(self, free):
        x, y, stream, captured = self.holding(), self.fresh(), self.stream(of_handle=True), c.c_void_p()
        self.driver.call("cuStreamBeginCapture_v2", stream, 0)
        self.add(x, y)
        self.driver.call("cuStreamEndCapture", stream, c.byref(captured))
        executable = self.made("cuGraphInstantiateWithFlags", captured, c.c_uint64(0))
        if free:
            self.driver.free(x)
        self.driver.call("cuGraphLaunch", executable, stream)
        self.add(y)

    def pooled(self, between):
        pooling = cudnn.descriptor("Pooling", "SetPooling2dDescriptor", "POOLING_MAX", 0, 1, 1, 0, 0, 1, 1)
        x, y, d = self.holding(struct.pack("16f", *range(16))), self.fresh(), self.floats
        noted("PoolingForward", self.handle, pooling, c.byref(ONE), d, x, c.byref(ZERO), d, y)
        between(y)
        noted("PoolingBackward", self.handle, pooling, c.byref(ONE), d, y, d, x, d, x, c.byref(ZERO), d, self.fresh())

    def restored(self, address):
        saved = self.copied(address)
        self.copied(saved, self.stored(address))

    def doubled(self, dtype, letter, value):
        one = c.c_double(1) if dtype == "DOUBLE" else ONE
        x, y = (self.holding(struct.pack("16" + letter, *[0] * 15, value)) for _ in range(2))
        self.add(x, y, one, self.describe(dtype), one)

    def doubled_later(self, value):
        """The host does not wait for this call, whose buffers are overwritten at once."""
        for last in (1, 1, value):
            x, y = self.holding(struct.pack("16f", *[0] * 15, last)), self.fresh()
            self.add(x, y, alpha=c.c_float(2))
            for buffer in (x, y):
                self.zeroed_on(None, buffer)

    def after_a_fault(self, runs=1):
        x, y = self.holding(), self.holding()
        for _ in range(runs):
            self.add(x, y)
        self.stored(x, offset=1 << 40)
        self.driver.library.cuCtxSynchronize()
        self.add(x, y)

    def ctc(self, labels=(1, 2, 3), steps=8):
        loss = cudnn.descriptor("CTCLoss", "SetCTCLossDescriptor_v8", "DATA_FLOAT", 1, 1, 8)
        d = cudnn.descriptor("Tensor", "SetTensorNdDescriptor", "DATA_FLOAT", 3, [8, 1, 5], [5, 5, 1])
        size = cudnn.sizes("GetCTCLossWorkspaceSize_v8", self.handle, 0, loss, d, d)
        lists = [self.holding(struct.pack(f"{len(v)}i", *v)) for v in (labels, [len(labels)], [steps])]
        outputs = (self.fresh(), d, self.driver.allocate(160), size, self.driver.allocate(size))
        noted("CTCLoss_v8", self.handle, 0, loss, d, self.holding(bytes(160)), *lists, *outputs)

    def ragged_with(self, uid, *values):
        self.driver.write(self.ragged().pointers[uid], struct.pack(f"{len(values)}i", *values))
        self.execute()

    def paged(self, *pages):
        q, o = (tensor(uid, [1, 4, 128, 64]) for uid in (1, 4))
        k, v = (tensor(uid, [2, 4, 64, 64]) for uid in (2, 3))
        lists = {f"PAGE_TABLE_{n}DESC": tensor(uid, [1, 1, 2, 1], dtype="INT32") for uid, n in ((5, "K"), (6, "V"))}
        lists |= {f"SEQ_LEN_{n}DESC": tensor(uid, [1, 1, 1, 1], dtype="INT32") for uid, n in ((7, "Q"), (8, "KV"))}
        self.build([attention(q, k, v, o, **lists)], q, k, v, o, *lists.values())
        for uid, values in ((5, pages), (6, (0, 1)), (7, [128]), (8, [128])):
            self.driver.write(self.pointers[uid], struct.pack(f"{len(values)}i", *values))
        self.execute()

    def family(self, name, function="", argument="", unwritten=False, contents=b"\x3c" * 8):
        """Makes a family's valid calls. Before `function`, it overwrites the start of `argument`."""
        placed = {}
        for call in getattr(ValidCalls(cudnn, self.driver, "HALF", "NHWC"), name)():
            buffers = {key: value for key, value in call.arguments.items() if isinstance(value, Data)}
            for data in buffers.values():
                if id(data) not in placed:
                    placed[id(data)] = (data, self.holding(data.contents))
            arguments = call.arguments | {key: placed[id(data)][1] for key, data in buffers.items()}
            if call.function == function and unwritten:
                arguments[argument] = self.driver.allocate(len(buffers[argument].contents))
            elif call.function == function:
                self.driver.write(arguments[argument], contents)
            noted(call.function, *arguments.values())

    def overflowing_at(self, place, count, offset=0):
        values = bytes(offset + 2 * place) + struct.pack("e", 60000)
        x, y = (self.holding(values.ljust(offset + 2 * count, b"\0")) + offset for _ in range(2))
        self.add(x, y, ONE, self.describe("HALF", (1, 1, 1, count)))


SCENARIOS = {
    "clean/copied": lambda s: s.add(s.copied(s.holding())),
    "clean/kernel-writes": lambda s: s.add(s.stored(s.fresh())),
    "clean/blocking-stream": lambda s: s.add(s.zeroed_on(s.stream(flags=0))),
    "clean/event": Stage.joined_by_event,
    "clean/captured": lambda s: s.replayed(free=False),
    "clean/saved-and-restored": lambda s: s.pooled(s.restored),
    "clean/largest-half": lambda s: s.doubled("HALF", "e", 32000),
    "clean/infinite-input": lambda s: s.doubled("FLOAT", "f", float("inf")),
    "clean/infinite-input-later": lambda s: s.doubled_later(float("inf")),
    "clean/ctc": Stage.ctc,
    "clean/ragged": lambda s: s.ragged().execute(),
    "clean/warm-up": lambda s: s.attention().warm_up(),
    "clean/paged": lambda s: s.paged(1, 0),
    "clean/batch-norm": lambda s: s.family("batch_norm"),
    "clean/rnn": lambda s: s.family("rnn"),
    "clean/classic-attention": lambda s: s.family("attention"),
    "never-written/running-mean": lambda s: s.family("batch_norm", NORM_FORWARD, "resultRunningMean", True),
    "never-written/weight-gradient": lambda s: s.family("rnn", "RNNBackwardWeights_v8", "dweightSpace", True),
    "never-written/reserve-space": lambda s: s.family("layers", "DropoutBackward", "reserveSpace", True),
    "changed-since-forward/saved-mean": lambda s: s.family("batch_norm", NORM_BACKWARD, "savedMean"),
    "changed-since-forward/reserve-space": lambda s: s.family("rnn", "RNNBackwardData_v8", "reserveSpace"),
    "index-out-of-range/page": lambda s: s.paged(1, 2),
    "index-out-of-range/classic-attention": lambda s: s.family(
        "attention", "MultiHeadAttnForward", "devSeqLengthsQO", contents=struct.pack("i", 7)
    ),
    "first-non-finite/far-in": lambda s: s.overflowing_at(20_000_005, 30_000_000),
    "first-non-finite/last-of-odd": lambda s: s.overflowing_at(100_002, 100_003),
    "first-non-finite/unaligned": lambda s: s.overflowing_at(70_000, 100_000, offset=2),
    "never-written/beta": lambda s: s.add(s.holding(), beta=ONE),
    "never-written/half": lambda s: s.add(s.holding(bytes(BYTES // 2), BYTES)),
    "never-written/copied": lambda s: s.add(s.copied(s.fresh())),
    "never-written/graph": lambda s: s.convolution().execute({2: s.driver.allocate(1 << 16)}),
    "stream-race/forgotten": lambda s: s.add(s.zeroed_on(s.stream())),
    "stream-race/kernel": lambda s: s.add(s.stored(s.fresh(), s.stream())),
    "stream-race/overwritten": lambda s: s.joined_by_event(overwrite=True),
    "stream-race/graph": lambda s: s.convolution().execute({1: s.zeroed_on(s.stream(), s.pointers[1])}),
    "stream-destroyed/handle": Stage.stream_is_gone,
    "captured-buffer-freed/input": lambda s: s.replayed(free=True),
    "changed-since-forward/pooling": lambda s: s.pooled(s.stored),
    "first-non-finite/half": lambda s: s.doubled("HALF", "e", 60000),
    "first-non-finite/float": lambda s: s.doubled("FLOAT", "f", 3e38),
    "first-non-finite/later": lambda s: s.doubled_later(3e38),
    "first-non-finite/double": lambda s: s.doubled("DOUBLE", "d", 1e308),
    "index-out-of-range/label": lambda s: s.ctc(labels=(1, 5, 3)),
    "index-out-of-range/input-length": lambda s: s.ctc(steps=9),
    "index-out-of-range/attention-length": lambda s: s.ragged_with(8, 16, 129),
    "index-out-of-range/offsets-in-bytes": lambda s: s.ragged_with(6, 0, 16 * 512, 48 * 512),
    "freed-memory/with-origins": lambda s: (x := s.holding(), y := s.fresh(), s.driver.free(x), s.add(x, y)),
    "kernel-pointer/host": lambda s: s.stored(s.scale),
    "kernel-pointer/freed": lambda s: (x := s.fresh(), s.fresh(), s.driver.free(x), s.stored(x)),
    "kernel-fault/far-index": Stage.after_a_fault,
    "kernel-fault/later": lambda s: s.after_a_fault(runs=3),
}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        stage = Stage()
        SCENARIOS[sys.argv[1]](stage)
        print(stage.driver.library.cuCtxSynchronize(), *failures)
    else:
        print(*SCENARIOS, sep="\n")
