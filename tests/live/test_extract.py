"""`cudnncheck extract`, as far as it needs no GPU."""

import re

from support.extraction import ExtractionCase, faulty_recordings
from support.harness import RECORDINGS, built, example, python, recording


class Extract(ExtractionCase):
    def traced(self, *command):
        self.cudnncheck("run", "--trace", "traces", *command)
        (trace,) = self.folder.glob("traces/*")
        return trace

    def test_descriptor_mistakes_show_again(self):
        trace = self.traced(example("descriptors"), "faulty")
        for number in (1, 2):
            self.assert_shows_the_same(*self.extract(trace, number)[1:])

    def test_so_does_a_graph_without_a_plan(self):
        self.assert_shows_the_same(*self.extract(self.traced(built("no_plan"), "1"))[1:])

    def test_only_what_the_finding_depends_on_is_kept(self):
        source = """
for size in range(1, 300):
    t = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, size, 1, 1, 1)
    cudnn.call("SetTensor4dDescriptor", t, 0, 0, size, 2, 2, 2)
    cudnn.call("DestroyTensorDescriptor", t)
cudnn.status("GetTensorSizeInBytes", t, c.byref(c.c_size_t()))
"""
        program = self.extract(self.traced("--on-error", "skip", *python(source)))[2].read_text()
        calls = re.findall(r"(?:CHECK\(|= )cudnn(\w+)", program)
        self.assertEqual(
            calls,
            ["CreateTensorDescriptor", "SetTensor4dDescriptor", "DestroyTensorDescriptor", "GetTensorSizeInBytes"],
        )
        self.assertIn("299, 2, 2, 2", program)

    def test_every_recorded_finding_gives_a_program_that_compiles_or_a_reason(self):
        programs, reasons = [], 0
        for trace in faulty_recordings():
            done, _, source = self.extract(trace)
            if done.returncode == 0:
                programs.append(source.read_text())
                self.assertNotRegex(programs[-1], r"\.py\b|examples/|gpu_memory", trace.name)
            else:
                reasons += 1
                self.assertRegex(done.stderr, "cannot be rebuilt: .{20}", trace.name)
        self.assertGreater(len(programs), 4 * reasons)
        # As one file, since each would take as long for the headers.
        includes = {line for program in programs for line in program.splitlines() if line.startswith("#include")}
        bodies = [f"namespace p{n} {{\n{program}}}" for n, program in enumerate(programs)]
        (self.folder / "all.cpp").write_text("\n".join([*sorted(includes), *bodies]))
        self.compile("all.cpp", "-fsyntax-only")

    def test_a_backward_call_comes_with_its_forward_pass(self):
        program = self.extract(recording("swapped_statistics.faulty"))[2].read_text()
        self.assertRegex(
            program, r"(?s)CHECK\(cudnnBatchNormalizationForwardTraining\(.*= cudnnBatchNormalizationBackward\("
        )

    def test_labels_are_not_copied(self):
        text = (RECORDINGS / "every_function.valid-float.trace").read_text()
        text = text.replace('"values":[1,2,3,4,5]', '"values":[7,7,9,8,77]')
        text = re.sub(r'("function":"cudnnCTCLoss".*\n\{"return":\d+,"result":)0', r"\g<1>2000", text)
        (self.folder / "t.trace").write_text(text)
        self.assertIn(
            "values<int>({1, 1, 2, 1, 77})", re.sub(r"\s+", " ", self.extract(self.folder / "t.trace")[2].read_text())
        )

    def test_a_wrong_request_is_refused(self):
        trace = recording("convolution.faulty")
        for words, message in (
            (["--finding", "0"], "from 1"),
            (["--finding", "99"], "no finding 99"),
            (["-o", trace], "not overwritten"),
        ):
            done = self.cudnncheck("extract", trace, *words)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)
