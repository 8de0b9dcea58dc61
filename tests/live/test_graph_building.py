"""The graph API up to the search for a plan, against the real cuDNN. That much needs no GPU."""

import sys
from concurrent.futures import ThreadPoolExecutor

from support.harness import Case, built, serious

PRELUDE = """
from support.graph_binding import *
X, W, HEADS = [4, 32, 16, 16], [32, 32, 3, 3], [2, 4, 16, 64]
def conv(uids=(1, 2, 3), w=W, y=X, **more): return convolution(*map(nhwc, uids, (X, w, y)), **more)
def T(uid, dims=(2, 8, 8), **more): return tensor(uid, list(dims), **more)
def blank(): return Node("TENSOR", **T(1).attributes)
def attend(k=HEADS, o=HEADS): return attention(T(1, HEADS), T(2, k), T(3, HEADS), T(4, o))
ROWS, ROW, COLUMN, ONE, APART = [4, 8, 1, 1], [1, 8, 1, 1], [4, 1, 1, 1], [1] * 4, [32, 2, 1, 1]
def norm(kind="FORWARD", **changes):
    ports = {"XDESC": T(1, ROWS), "SCALE_DESC": T(2, ROW), "MEAN_DESC": T(3, COLUMN), "INV_VARIANCE_DESC": T(4, COLUMN)}
    forward = {"YDESC": T(5, ROWS), "EPSILON_DESC": T(6, ONE, IS_BY_VALUE=True), "PHASE": "NORM_FWD_TRAINING"}
    ports |= forward if kind == "FORWARD" else {"DYDESC": T(5, ROWS), "DXDESC": T(6, ROWS), "DSCALE_DESC": T(7, ROW)}
    return Node("OPERATION_NORM_" + kind, MODE="LAYER_NORM", **ports | changes).done()
"""

CORRECT = (
    "graph(conv(w=[32, 16, 3, 3], CONV_DESC=window(PRE_PADDINGS=[2, 2], POST_PADDINGS=[0, 0])))",
    "graph(matmul(T(1, [2, 8, 16]), T(1, [2, 16, 8], order=(0, 2, 1)), T(3)))",
    "graph(attend())",
    "norm(BIAS_DESC=T(9, ROW, dtype='FLOAT', STRIDES=[64, 1, 5, 5])); norm('BACKWARD')",
    "operation = conv(); operation.attributes['X'].destroy(); T(9); graph(operation)",
    "t = T(1); cudnn.call('BackendInitialize', t); t.set(**T(2).attributes).done()",
    "Node('ENGINE', OPERATION_GRAPH=graph(conv()), GLOBAL_INDEX=1).done().get('KNOB_INFO', 'BACKEND_DESCRIPTOR', None)",
)

# The program, its one rule, and the end of the name of what must get the blame.
MISTAKES = (
    ("graph(conv(X=T(1, X, BYTE_ALIGNMENT=None)))", "attribute-missing", "TENSOR_BYTE_ALIGNMENT"),
    ("T(1, DATA_TYPE=None)", "attribute-missing", "TENSOR_DATA_TYPE"),
    ("window(CONV_MODE=None)", "attribute-missing", "CONV_MODE"),
    ("graph(conv(W=None))", "attribute-missing", "FORWARD_W"),
    ("graph(pointwise('ADD', T(1), T(2)))", "attribute-missing", "POINTWISE_BDESC"),
    ("graph(matmul(T(1), T(2), None))", "attribute-missing", "MATMUL_CDESC"),
    ("Node('EXECUTION_PLAN').done()", "attribute-missing", "ENGINE_CONFIG"),
    ("blank().set_raw('STRIDES', 'TYPE_INT32', 3, (c.c_int * 3)()).done()", "attribute-mistyped", "attributeType"),
    ("blank().set_raw('UNIQUE_ID', 'TYPE_INT64', 8, (c.c_int64 * 8)())", "attribute-mistyped", "elementCount"),
    ("blank().set_raw('DIMENSIONS', 'TYPE_INT64', 3, (c.c_int * 6)(2, 8, 8, 7)).done()", "attribute-mistyped", "IONS"),
    ("blank().set(ATTR_MATMUL_COMP_TYPE='DATA_FLOAT')", "attribute-mistyped", "MATMUL_COMP_TYPE"),
    ("blank().set_raw('DATA_TYPE', 'TYPE_DATA_TYPE', 1, (c.c_int * 1)(4096))", "invalid-value", "DATA_TYPE"),
    (
        "Node('OPERATION_CONVOLUTION_FORWARD').set_raw('ALPHA', 'TYPE_FLOAT', 1, (c.c_double * 1)(1))",
        "wrong-scalar-type",
        "FORWARD_ALPHA",
    ),
    ("blank().set_raw('STRIDES', 'TYPE_INT64', 3, None)", "null-pointer", "arrayOfElements"),
    ("T(1, STRIDES=[8, 1])", "attribute-inconsistent", "TENSOR_STRIDES"),
    ("T(1, BYTE_ALIGNMENT=2, dtype='FLOAT')", "attribute-inconsistent", "BYTE_ALIGNMENT"),
    ("T(1, IS_BY_VALUE=True)", "attribute-inconsistent", "IS_BY_VALUE"),
    ("T(1, HEADS, RAGGED_OFFSET_DESC=T(2, [2, 1, 1, 1], dtype='INT32'))", "attribute-inconsistent", "OFFSET_DESC"),
    ("window(DILATIONS=[0, 1])", "attribute-inconsistent", "DILATIONS"),
    ("graph(conv(y=[4, 32, 14, 14]))", "attribute-inconsistent", "uid 3"),
    ("conv(w=[32, 3, 3, 32])", "attribute-inconsistent", "uid 2"),
    ("conv(CONV_DESC=window(POST_PADDINGS=None))", "attribute-inconsistent", "POST_PADDINGS"),
    ("matmul(T(1), T(2, [2, 4, 8]), T(3))", "attribute-inconsistent", "MATMUL_BDESC"),
    ("pointwise('ADD', T(1), T(2), T(3, [8, 8]))", "attribute-inconsistent", "uid 3"),
    ("attend(k=[2, 3, 16, 64])", "attribute-inconsistent", "uid 2"),
    ("attend(o=[2, 4, 16, 32])", "attribute-inconsistent", "uid 4"),
    ("norm(XDESC=T(9, ROWS, STRIDES=APART))", "attribute-inconsistent", "uid 9"),
    ("norm(BIAS_DESC=T(9, ROWS))", "attribute-inconsistent", "uid 9"),
    ("norm(INV_VARIANCE_DESC=T(9, COLUMN, dtype='FLOAT'))", "attribute-inconsistent", "uid 3"),
    ("norm(INV_VARIANCE_DESC=T(9, COLUMN, BYTE_ALIGNMENT=4))", "attribute-inconsistent", "uid 9"),
    ("norm(EPSILON_DESC=T(9, ONE))", "attribute-inconsistent", "uid 9"),
    ("norm('BACKWARD', DXDESC=T(9, ROWS, STRIDES=APART))", "attribute-inconsistent", "uid 9"),
    ("pack([1, 2], [16])", "attribute-inconsistent", "DATA_POINTERS"),
    ("pack([1], [16]).set(DATA_POINTERS=[Pointer(32)])", "changed-after-finalize", "DATA_POINTERS"),
    ("graph(conv()).done()", "changed-after-finalize", "descriptor"),
    ("blank().number('UNIQUE_ID')", "used-before-finalize", "descriptor"),
    ("graph(Node('OPERATION_MATMUL'))", "used-before-finalize", "OPERATIONGRAPH_OPS"),
    ("graph(conv((1, 1, 3)))", "uid-shared", "uid 1"),
    ("graph(conv((1, 2, 1)))", "uid-shared", "uid 1"),
    ("graph(T(1))", "wrong-object-kind", "OPERATIONGRAPH_OPS"),
    ("conv(CONV_DESC=T(4))", "wrong-object-kind", "CONV_DESC"),
    ("o, t = Node('OPERATION_MATMUL'), T(1); t.destroy(); o.set(ADESC=t)", "used-after-destroy", "MATMUL_ADESC"),
    ("t = T(1); t.destroy(); t.destroy()", "destroyed-twice", "descriptor"),
    ("candidates(graph(conv()), into=[Node('TENSOR')])", "wrong-object-kind", "ENGINEHEUR_RESULTS"),
)
# cuDNN 9.19 refuses these, and 9.29 accepts them.
MISTAKES_IF_REFUSED = (
    ("graph(matmul(blank(), T(2), T(3)))", "used-before-finalize", "MATMUL_ADESC"),
    ("graph(pointwise('ABS', T(1), T(2)), pointwise('ABS', T(2, order=(0, 2, 1)), T(3)))", "uid-shared", "uid 2"),
)


class Building(Case):
    def run_source(self, numbered):
        number, source = numbered
        command = ("--on-error", "abort") if "destroy()" in source or "graph(T" in source else ()
        command += (sys.executable, "-c", PRELUDE + source + "\nprint(failures)")
        done = self.cudnncheck("run", "--json", f"{number}.json", "--trace", f"{number}", *command)
        return done, self.read_report(f"{number}.json"), self.replayed(f"{number}", report=f"{number}.again.json")

    def run_all(self, sources):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(self.run_source, enumerate(sources)))

    def test_correct_programs_are_clean(self):
        for source, (done, report, _) in zip(CORRECT, self.run_all(CORRECT), strict=True):
            with self.subTest(source):
                self.assertEqual((done.stdout, serious(report)), ("[]\n", []), done.stderr)

    def test_each_mistake_draws_one_finding_and_its_trace_the_same(self):
        results = self.run_all(source for source, _, _ in MISTAKES)
        for (source, rule, blamed), (done, report, replayed) in zip(MISTAKES, results, strict=True):
            with self.subTest(source):
                self.assertEqual([f["rule"] for f in serious(report)], [rule], done.stderr)
                self.assertTrue(any(name.endswith(blamed) for name in serious(report)[0]["arguments"]), done.stderr)
                self.assertEqual(serious(replayed), serious(report))

    def test_what_only_some_versions_refuse_is_reported_only_with_those(self):
        results = self.run_all(source for source, _, _ in MISTAKES_IF_REFUSED)
        for (source, rule, blamed), (done, report, _) in zip(MISTAKES_IF_REFUSED, results, strict=True):
            with self.subTest(source):
                found = [(f["rule"], any(name.endswith(blamed) for name in f["arguments"])) for f in serious(report)]
                self.assertEqual(found, [] if done.stdout == "[]\n" else [(rule, True)], done.stderr)

    def test_a_pack_is_followed_on_the_short_path_too(self):
        source = "pack([1], [16]).set(WORKSPACE=Pointer(0)); pack([1, 2], [16])"
        report = self.checked(sys.executable, "-c", PRELUDE + source)[1]
        self.assertEqual([f["rule"] for f in serious(report)], ["changed-after-finalize", "attribute-inconsistent"])

    def test_the_log_shows_a_graph_and_not_its_attributes(self):
        self.checked(sys.executable, "-c", PRELUDE + "graph(conv()); T(1).set(UNIQUE_ID=2)", flags=("--log", "log"))
        log = (self.folder / "log").read_text()
        self.assertIn("convolution(uid 1, uid 2) -> uid 3, padding [1, 1]", log)
        self.assertIn("uid 2, the convolution's filter: half NHWC [32, 32, 3, 3], aligned to 16", log)
        self.assertEqual((log.count("cudnnBackendFinalize"), log.count("cudnnBackendSetAttribute")), (1, 1))


class NoPlan(Case):
    def test_it_is_said_once_with_the_programs_own_line(self):
        for ending, severity in (("0", "warning"), ("5", "error"), ("abort", "note")):
            with self.subTest(ending):
                done, report = self.checked(built("no_plan"), ending, flags=("--trace", ending, "--log", "log"))
                (finding,) = (f for f in report["findings"] if f["rule"] != "never-destroyed")
                self.assertEqual((finding["rule"], finding["severity"]), ("no-plan-found", severity))
                self.assertEqual(done.stderr.count("the convolution's filter (uid 2) is double"), 1, done.stderr)
                self.assertIn("cuDNN's reason", done.stderr)
                self.assertIn(finding, self.replayed(ending)["findings"])
                source = (self.folder / "log").read_text().split("cudnnBackendFinalize at ")[1].split(",")[0]
                self.assertEqual(source, f"no_plan.cpp:{finding['stack'][-1]['line']}")
