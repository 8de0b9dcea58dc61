"""Short programs of the graph API:  graph_scenarios.py NAME.  Without a name, it lists them.

What comes before the slash in a name is the one rule that the scenario must draw, be it a note.
"""

import contextlib
import ctypes as c
import struct
import sys
import threading

from support.cudnn_binding import Driver
from support.graph_binding import (
    Handle,
    Node,
    attention,
    convolution,
    cudnn,
    failures,
    first_plan,
    graph,
    matmul,
    nhwc,
    noted,
    pack,
    pointwise,
    tensor,
)

IMAGES, FILTERS, HEADS = [4, 32, 16, 16], [32, 32, 3, 3], [2, 4, 128, 64]
BSHD = (0, 2, 1, 3)
DOUBLE_SCALE = c.c_double(0.125)
VIRTUAL = {"dtype": "FLOAT", "IS_VIRTUAL": True}


class Vector(c.Structure):
    """std::vector, in which a variant pack takes its overrides."""

    _fields_ = (("begin", c.c_uint64), ("end", c.c_uint64), ("capacity", c.c_uint64))

    def __init__(self, items):
        self.items = [Vector(item) for item in items] if isinstance(items[0], list) else items
        self.array = ((Vector if self.items is not items else c.c_int64) * len(items))(*self.items)
        super().__init__(c.addressof(self.array), *[c.addressof(self.array) + c.sizeof(self.array)] * 2)


class Stage:
    def __init__(self):
        self.driver, self.handle = Driver(), Handle(cudnn.create("Create"))
        self.host = c.create_string_buffer(struct.pack("f", 0.125), 1 << 20)
        self.scale = c.addressof(self.host)

    def allocate(self, size):
        if not size:
            return 0
        address = self.driver.allocate(size)
        self.driver.write(address, bytes(size))
        return address

    def build(self, operations, *tensors, least_workspace=0, **settings):
        self.graph = graph(*operations, handle=self.handle, **settings)
        self.plan = first_plan(self.handle, self.graph, least_workspace)
        self.pointers = {t.uid: self.allocate(t.bytes) for t in tensors}
        self.workspace = self.allocate(self.plan.number("WORKSPACE_SIZE")) if self.plan else 0
        return self

    def pack(self, changes=None, also=(), **more):
        pairs = [*((u, p) for u, p in {**self.pointers, **(changes or {})}.items() if p is not None), *also]
        return pack(*map(list, zip(*pairs, strict=True)), self.workspace, **more)

    def execute(self, changes=None, **more):
        noted("BackendExecute", self.handle, self.plan, self.pack(changes, **more))
        return self

    def moved(self, uid, offset, size=1 << 20):
        return self.execute({uid: self.allocate(size) + offset})

    def freed(self, uid):
        self.driver.free(self.pointers[uid])
        return self

    def convolution(self, make=nhwc, **more):
        x, w, y = make(1, IMAGES), make(2, FILTERS), make(3, IMAGES)
        return self.build([convolution(x, w, y)], x, w, y, **more)

    def with_workspace(self, share):
        self.convolution(tensor, least_workspace=1024)
        self.workspace = self.allocate(int(self.plan.number("WORKSPACE_SIZE") * share))
        return self

    def workspace_is_the_input(self):
        self.convolution(tensor, least_workspace=1024)
        self.workspace = self.allocate(64 << 20)
        self.execute({1: self.workspace})

    def residual(self, make=nhwc):
        x, w, z, y = make(1, IMAGES), make(2, FILTERS), make(3, IMAGES), make(4, IMAGES)
        between, added = make(5, IMAGES, **VIRTUAL), make(6, IMAGES, **VIRTUAL)
        steps = [convolution(x, w, between), pointwise("ADD", between, added, z), pointwise("TANH_FWD", added, y)]
        return self.build(steps, x, w, z, y)

    def attention(self, dims=HEADS, order=None, **more):
        q, k, v, o = (tensor(uid, dims, order, **(more if uid < 4 else {})) for uid in (1, 2, 3, 4))
        scale = tensor(5, [1, 1, 1, 1], dtype="FLOAT", IS_BY_VALUE=True)
        self.build([attention(q, k, v, o, SCALEDESC=scale)], q, k, v, o)
        self.pointers[5] = self.scale
        return self

    def interleaved(self):
        _, heads, steps, size = HEADS
        self.attention(STRIDES=[3 * steps * heads * size, size, 3 * heads * size, 1])
        base = self.allocate(3 * tensor(0, HEADS).bytes)
        self.execute({uid + 1: base + uid * heads * size * 2 for uid in range(3)})

    def ragged(self):
        offsets = tensor(6, [3, 1, 1, 1], dtype="INT32")
        strides = [2**31 - 1, 64, 256, 1]
        q, k, v, o = (tensor(uid, HEADS, STRIDES=strides, RAGGED_OFFSET_DESC=offsets) for uid in (1, 2, 3, 4))
        lengths = {
            f"SEQ_LEN_{name}DESC": tensor(uid, [2, 1, 1, 1], dtype="INT32") for uid, name in ((7, "Q"), (8, "KV"))
        }
        self.build([attention(q, k, v, o, **lengths)], offsets, *lengths.values())
        self.pointers |= {uid: self.allocate(48 * 256 * 2) for uid in (1, 2, 3, 4)}
        self.driver.write(self.pointers[6], struct.pack("3i", 0, 16 * 256, 48 * 256))
        for uid in (7, 8):
            self.driver.write(self.pointers[uid], struct.pack("2i", 16, 32))
        return self

    def product(self, uids=(1, 2, 3), settings=None, **output):
        a, b = tensor(uids[0], [2, 256, 128]), tensor(uids[1], [2, 128, 512], (0, 2, 1))
        result = tensor(uids[2], [2, 256, 512], **output)
        return self.build([matmul(a, b, result)], a, b, result, **(settings or {}))

    def overridden(self, batch, allocated):
        self.product(settings={"IS_DYNAMIC_SHAPE_ENABLED": True})
        tensors = [self.graph.attributes["OPS"][0].attributes[name + "DESC"] for name in "ABC"]
        self.execute(
            {t.uid: self.allocate(t.bytes // 2 * (allocated if t.uid == 2 else batch)) for t in tensors},
            OVERRIDE_UNIQUE_IDS=[1, 2, 3],
            OVERRIDE_SHAPES=Vector([[batch, *t.dims[1:]] for t in tensors]),
            OVERRIDE_STRIDES=Vector([t.attributes["STRIDES"] for t in tensors]),
        )

    def in_a_loop(self):
        """After a few good runs, the next one would be a repeat."""
        return self.with_workspace(1).execute().execute().execute()

    def reloaded(self):
        self.plan = Node("EXECUTION_PLAN", HANDLE=self.handle, JSON_REPRESENTATION=self.plan.text()).done()
        return self

    def without_its_parts(self):
        operation = self.graph.attributes["OPS"][0]
        parts = [part for part in operation.attributes.values() if isinstance(part, Node)]
        for part in (*parts, operation, self.graph, self.plan.attributes["ENGINE_CONFIG"]):
            part.destroy()
        self.product_in_their_place = [tensor(9, [1, 1, 1]) for _ in parts]
        return self

    @contextlib.contextmanager
    def capture(self):
        stream, captured = c.c_void_p(), c.c_void_p()
        self.driver.call("cuStreamCreate", c.byref(stream), 1)
        cudnn.call("SetStream", self.handle, stream)
        self.driver.call("cuStreamBeginCapture_v2", stream, 2)
        yield
        self.driver.call("cuStreamEndCapture", stream, c.byref(captured))

    def warm_up(self):
        self.workspace = self.allocate(1 << 20)
        with self.capture():
            self.execute(dict.fromkeys((1, 2, 3, 4), self.workspace))

    def captured(self, uid, size):
        pointer = self.allocate(size)
        with self.capture():
            self.execute({uid: pointer})

    def cuda_graph(self, populate=None, update=None):
        native = c.c_void_p()
        self.driver.call("cuGraphCreate", c.byref(native), 0)
        noted("BackendPopulateCudaGraph", self.handle, self.plan, self.pack(populate), native)
        noted("BackendUpdateCudaGraph", self.handle, self.plan, self.pack(update), native)

    def from_two_threads(self, lock):
        def work(handle, arguments):
            together.wait()
            for _ in range(600):
                with lock:
                    cudnn.library.cudnnBackendExecute(*map(c.c_void_p, (handle, self.plan, arguments)))

        together = threading.Barrier(2)
        jobs = [(cudnn.create("Create"), self.pack({3: self.allocate(1 << 20)})) for _ in range(2)]
        threads = [threading.Thread(target=work, args=job) for job in jobs]
        for action in (threading.Thread.start, threading.Thread.join):
            list(map(action, threads))

    def unfinished(self, plan=False):
        arguments = self.pack() if plan else Node("VARIANT_PACK", **self.pack().attributes)
        noted("BackendExecute", self.handle, Node("EXECUTION_PLAN") if plan else self.plan, arguments)


SCENARIOS = {
    "clean/convolution": lambda s: s.convolution().execute(),
    "clean/workspace": lambda s: s.with_workspace(1).execute(),
    "clean/parts-destroyed": lambda s: s.convolution().without_its_parts().execute(),
    "clean/residual-in-place": lambda s: s.residual().execute({3: s.pointers[4]}),
    "clean/attention": lambda s: s.attention(order=BSHD).execute(),
    "clean/interleaved": Stage.interleaved,
    "clean/ragged": lambda s: s.ragged().execute(),
    "clean/smaller-override": lambda s: s.overridden(1, 1),
    "clean/warm-up": lambda s: s.attention([2, 16, 1024, 64]).warm_up(),
    "clean/reloaded": lambda s: s.attention().reloaded().execute(),
    "clean/cuda-graph": lambda s: s.attention().cuda_graph(),
    "clean/threads-take-turns": lambda s: s.convolution().from_two_threads(threading.Lock()),
    "clean/uid-twice-alike": lambda s: s.convolution().execute(also=[(1, s.pointers[1])]),
    "clean/loop": Stage.in_a_loop,
    "buffer-too-small/in-loop": lambda s: s.in_a_loop().moved(3, 0, 65520),
    "misaligned-pointer/in-loop": lambda s: s.in_a_loop().moved(2, 8),
    "overlapping-arguments/in-loop": lambda s: s.in_a_loop().execute({3: s.pointers[1]}),
    "uid-missing/in-loop": lambda s: s.in_a_loop().execute({3: None, 4: s.pointers[3]}),
    "freed-memory/workspace-in-loop": lambda s: (s.in_a_loop().driver.free(s.workspace), s.execute()),
    "buffer-too-small/filter": lambda s: s.convolution().moved(2, 0, 32 * 32 * 9),
    "buffer-too-small/keys": lambda s: s.attention().moved(2, 0, 65536),
    "buffer-too-small/parts-destroyed": lambda s: s.convolution().without_its_parts().moved(3, 0, 32768),
    "buffer-too-small/override": lambda s: s.overridden(4, 2),
    "buffer-too-small/reloaded": lambda s: s.attention().reloaded().moved(4, 0, 65536),
    "buffer-too-small/captured": lambda s: s.convolution().captured(1, 32768),
    "buffer-too-small/populate": lambda s: s.attention().cuda_graph(populate={3: s.allocate(65536)}),
    "buffer-too-small/update": lambda s: s.attention().cuda_graph(update={3: s.allocate(65536)}),
    "buffer-too-small/workspace": lambda s: s.with_workspace(0.5).execute(),
    "null-pointer/workspace": lambda s: s.with_workspace(0).execute(),
    "null-pointer/tensor": lambda s: s.convolution().execute({2: 0}),
    "null-pointer/attention": lambda s: s.attention().execute({2: 0}),
    "host-memory-for-device/tensor": lambda s: s.convolution().execute({1: (s.scale + 255) // 256 * 256}),
    "device-memory-for-host/scale": lambda s: s.attention().moved(5, 0),
    "wrong-scalar-type/scale": lambda s: s.attention().execute({5: c.addressof(DOUBLE_SCALE)}),
    "freed-memory/tensor": lambda s: s.convolution().freed(3).execute(),
    "misaligned-pointer/convolution": lambda s: s.convolution().moved(1, 2),
    "misaligned-pointer/attention": lambda s: s.attention().moved(3, 8),
    "overlapping-arguments/convolution": lambda s: s.convolution().execute({3: s.pointers[1]}),
    "overlapping-arguments/shifted": lambda s: s.residual().execute({3: (p := s.allocate(1 << 20)), 4: p + 64}),
    "overlapping-arguments/workspace": Stage.workspace_is_the_input,
    "output-overlaps-itself/product": lambda s: s.product(STRIDES=[65536, 512, 1]).execute(),
    "uid-missing/mistyped": lambda s: s.convolution().execute({3: None, 4: s.pointers[3]}),
    "uid-missing/attention": lambda s: s.attention().execute({3: None}),
    "uid-missing/ragged-offsets": lambda s: s.ragged().execute({6: None}),
    "uid-repeated/pack": lambda s: s.convolution().execute(also=[(1, s.allocate(1 << 20))]),
    "uid-unknown/extra": lambda s: s.convolution().moved(7, 0),
    "uid-unknown/virtual": lambda s: s.residual().moved(5, 0),
    "uid-shared/product": lambda s: s.product((1, 1, 3)).execute(),
    "used-before-finalize/pack": lambda s: s.convolution().unfinished(),
    "used-before-finalize/plan": lambda s: s.convolution().unfinished(plan=True),
    "wrong-object-kind/swapped": lambda s: noted("BackendExecute", s.convolution().handle, s.pack(), s.plan),
    "used-after-destroy/plan": lambda s: (s.convolution().plan.destroy(), s.execute()),
    "plan-shared-by-threads/convolution": lambda s: s.convolution().from_two_threads(contextlib.nullcontext()),
    "no-plan-found/head-size": lambda s: s.attention([2, 4, 128, 60]),
    "no-plan-found/fused-layout": lambda s: s.residual(tensor),
    "no-plan-found/filter-type": lambda s: s.convolution(lambda u, d: nhwc(u, d, "FLOAT" if u == 2 else "HALF")),
    "no-plan-found/falls-back": lambda s: s.attention([2, 4, 128, 60]).convolution().execute(),
}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        stage = Stage()
        SCENARIOS[sys.argv[1]](stage)
        print("plan" if stage.plan else "no plan", stage.driver.library.cuCtxSynchronize(), *failures)
    else:
        print(*SCENARIOS, sep="\n")
