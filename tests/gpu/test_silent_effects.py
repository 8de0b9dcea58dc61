"""cuDNN returns SUCCESS for these calls. The checker speaks exactly when the data shows that it has cause to."""

from support.harness import Case, all_rules, needs_gpu, python, rules

PRELUDE = """
import math, struct
from gpu.valid_calls import *
driver, places = Driver(), {}

def place(value):
    if not isinstance(value, Data):
        return value
    if id(value) not in places:
        places[id(value)] = driver.allocate(len(value.contents)), value
        driver.write(places[id(value)][0], value.contents)
    return places[id(value)][0]

def run(call, **changes):
    cudnn.call(call.function, *[changes.get(name, place(value)) for name, value in call.arguments.items()])

def read(call, name):
    driver.synchronize()
    return driver.read(place(call.arguments[name]), len(call.arguments[name].contents))
"""

SECOND_BACKWARD = """
describe = cudnn.descriptor
cudnn.descriptor = lambda kind, setter, *v: describe(kind, setter, *((v[0], {!r}, *v[2:]) if kind == "RNN" else v))
forward, backward, _ = ValidCalls(cudnn, driver).rnn()
run(forward); run(backward)
first = read(backward, "dx")
run(backward)
print(read(backward, "dx") != first)
"""

RUNNING_VARIANCE = """
calls = ValidCalls(cudnn, driver, "FLOAT", "NCHW", ({}, 8, 1, 1)).batch_norm()
call = next(call for call in calls if call.function == "BatchNormalizationForwardTraining")
run(call)
print(math.isnan(struct.unpack_from("f", read(call, "resultRunningVariance"))[0]))
"""

CTC_GRADIENTS = """
call = next(call for call in ValidCalls(cudnn, driver).ctc() if call.function == "CTCLoss")
driver.write(place(call.arguments["gradients"]), b"\\xab" * len(call.arguments["gradients"].contents))
run(call, hostInputLengths=[20, {}])
print(b"\\xab" * 4 in read(call, "gradients"))
"""

WORKSPACE = """
algorithm, type, offset = {}
valid = ValidCalls(cudnn, driver, type, "NCHW", (4, 16, 16, 16))
convolution = cudnn.descriptor("Convolution", "SetConvolution2dDescriptor", *[1] * 6, "CROSS_CORRELATION", "DATA_FLOAT")
data, filter, algorithm = valid.desc, valid.filter([16, 16, 3, 3]), "CONVOLUTION_FWD_ALGO_" + algorithm
size = cudnn.sizes("GetConvolutionForwardWorkspaceSize", valid.handle, data, filter, convolution, data, algorithm)
x, w, y, space = (driver.allocate(size + (1 << 18)) for _ in range(4))
status = cudnn.status("ConvolutionForward", valid.handle, valid.one, data, x, filter, w, convolution, algorithm,
                      space + offset, size, valid.zero, data, y)
print(status != 0 or driver.library.cuCtxSynchronize() != 0)
"""


@needs_gpu
class SilentEffects(Case):
    def assert_reported_if_seen(self, source, is_expected, rule):
        done, report = self.checked(*python(PRELUDE + source))
        self.assertEqual(done.stdout, f"{is_expected}\n", done.stderr)
        self.assertEqual(rule in all_rules(report), is_expected, done.stderr)
        self.assertLessEqual(set(rules(report)), {rule}, done.stderr)

    def test_a_second_backward_pass_gives_other_gradients_but_for_relu(self):
        for cell in ("RNN_RELU", "RNN_TANH", "LSTM", "GRU"):
            with self.subTest(cell):
                self.assert_reported_if_seen(SECOND_BACKWARD.format(cell), cell != "RNN_RELU", "backward-twice")

    def test_the_running_variance_of_one_value_is_nan(self):
        for batch in (1, 2):
            with self.subTest(batch):
                self.assert_reported_if_seen(RUNNING_VARIANCE.format(batch), batch == 1, "variance-of-one-value")

    def test_a_ctc_loss_leaves_the_gradients_past_a_sequence_alone(self):
        for length in (12, 20):
            with self.subTest(length):
                self.assert_reported_if_seen(CTC_GRADIENTS.format(length), length < 20, "output-left-unwritten")

    def test_a_workspace_is_aligned_to_what_its_algorithm_keeps_there(self):
        for algorithm, needed in (("FFT", 8), ("FFT_TILING", 8), ("WINOGRAD_NONFUSED", 16), ("GEMM", 2)):
            for offset in (needed, needed // 2):
                with self.subTest(algorithm, offset=offset):
                    source = WORKSPACE.format((algorithm, "HALF" if algorithm == "GEMM" else "FLOAT", offset))
                    self.assert_reported_if_seen(source, offset < needed, "misaligned-pointer")
