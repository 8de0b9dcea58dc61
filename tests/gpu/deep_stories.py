"""Short programs for the option deep:  deep_stories.py NAME.  Without a name, it lists them.

What comes before the slash in a name is the one error or warning that the story must draw.
"""

import ctypes as c
import struct
import sys

from gpu import graph_stories
from support.graph_binding import cudnn, failures, noted

BYTES, NON_BLOCKING = 64, 1
ONE, ZERO = c.c_float(1), c.c_float(0)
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


class Stage(graph_stories.Stage):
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

    def after_a_fault(self):
        x, y = self.holding(), self.holding()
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


STORIES = {
    "clean/copied": lambda s: s.add(s.copied(s.holding())),
    "clean/kernel-writes": lambda s: s.add(s.stored(s.fresh())),
    "clean/blocking-stream": lambda s: s.add(s.zeroed_on(s.stream(flags=0))),
    "clean/event": Stage.joined_by_event,
    "clean/captured": lambda s: s.replayed(free=False),
    "clean/saved-and-restored": lambda s: s.pooled(s.restored),
    "clean/largest-half": lambda s: s.doubled("HALF", "e", 32000),
    "clean/infinite-input": lambda s: s.doubled("FLOAT", "f", float("inf")),
    "clean/ctc": Stage.ctc,
    "clean/ragged": lambda s: s.ragged().execute(),
    "clean/warm-up": lambda s: s.attention().warm_up(),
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
    "first-non-finite/double": lambda s: s.doubled("DOUBLE", "d", 1e308),
    "index-out-of-range/label": lambda s: s.ctc(labels=(1, 5, 3)),
    "index-out-of-range/input-length": lambda s: s.ctc(steps=9),
    "index-out-of-range/attention-length": lambda s: s.ragged_with(8, 16, 129),
    "index-out-of-range/offsets-in-bytes": lambda s: s.ragged_with(6, 0, 16 * 512, 48 * 512),
    "freed-memory/with-origins": lambda s: (x := s.holding(), y := s.fresh(), s.driver.free(x), s.add(x, y)),
    "kernel-pointer/host": lambda s: s.stored(s.scale),
    "kernel-pointer/freed": lambda s: (x := s.fresh(), s.fresh(), s.driver.free(x), s.stored(x)),
    "kernel-fault/far-index": Stage.after_a_fault,
}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        stage = Stage()
        STORIES[sys.argv[1]](stage)
        print(stage.driver.library.cuCtxSynchronize(), *failures)
    else:
        print(*STORIES, sep="\n")
