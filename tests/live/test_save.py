"""The option save, as far as it needs no GPU."""

import json
import signal

from support.extraction import ExtractionCase, faulty_recordings
from support.harness import built, example, python, rules, serious, unpacked

# They follow from the driver's events, from buffers' contents or from timing. The trace's first line holds the finding.
NEED_MORE_THAN_CALLS = {
    *("never-written", "changed-since-forward", "first-non-finite", "index-out-of-range", "captured-buffer-freed"),
    *("stream-race", "stream-destroyed", "kernel-pointer", "kernel-fault"),
    *("handle-shared-by-threads", "plan-shared-by-threads"),
}


def essence(finding):
    return [finding[key] for key in ("rule", "function", "arguments", "message")]


class Save(ExtractionCase):
    def saved(self, pattern="*.trace"):
        return sorted((self.folder / "saved").glob(pattern))

    def test_each_finding_leaves_a_trace_that_shows_it_and_a_program(self):
        done, report = self.checked(example("descriptors"), "faulty", flags=("--save", "saved"))
        findings = sorted(serious(report), key=essence)
        self.assertEqual((len(findings), len(self.saved()), done.stderr.count("This finding is saved in")), (2, 2, 2))
        for finding, trace in zip(findings, self.saved(), strict=True):
            (again,) = self.replayed(trace)["findings"]
            self.assertEqual((essence(again), again["stack"]), (essence(finding), finding["stack"]))
            self.assert_shows_the_same(finding, trace.with_suffix(".cpp"))
            self.assertEqual(self.extract(trace)[0].returncode, 0)

    def test_the_text_of_a_saved_finding_stays_text(self):
        self.checked(example("descriptors"), "faulty", flags=("--save", "saved"))
        header, *records = (trace := self.saved()[0]).read_text().splitlines(keepends=True)
        edited = json.loads(header)
        edited["saved"]["finding"].update(rule="x]\nrule = *\n[y", arguments=["x\n#error here\n//"])
        trace.write_text(json.dumps(edited) + "\n" + "".join(records))
        program = self.cudnncheck("extract", trace).stdout
        self.assertIn("#error here", program)
        self.assertNotRegex(program, r"(?m)^(#error|rule)")
        self.cudnncheck("report", trace, "--gen-suppressions", "known")
        self.assertNotRegex((self.folder / "known").read_text(), r"(?m)^rule = \*$")

    def test_a_long_run_leaves_only_the_calls_that_its_finding_needs(self):
        source = """
for size in range(1, 3000):
    t = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, size, 1, 1, 1)
    cudnn.call("DestroyTensorDescriptor", t)
for again in range(3):
    cudnn.status("GetTensorSizeInBytes", t, c.byref(c.c_size_t()))
"""
        self.preloaded(*python(source), options="save=saved:on_error=skip")
        (trace,) = self.saved()
        self.assertEqual(self.replayed(trace)["summary"]["calls"], 3)

    def test_a_clean_run_and_a_suppressed_finding_leave_nothing(self):
        (self.folder / "known").write_text("[known]\nrule = invalid-value\n")
        self.preloaded(built("linked"), "clean", options="save=saved")
        done = self.preloaded(built("linked"), "mistake", options="save=saved:suppressions=known")
        self.assertIn("Suppressed once", done.stderr)
        self.assertEqual(self.saved("*"), [])

    def test_a_crash_inside_the_call_comes_too_late_to_stop_it(self):
        self.assertEqual(self.preloaded(built("linked"), "crash", options="save=saved").returncode, -signal.SIGSEGV)
        self.assertEqual((rules(self.replayed("saved")), len(self.saved("*.cpp"))), (["invalid-pointer"], 1))

    def test_a_graph_without_a_plan(self):
        report = self.checked(built("no_plan"), "1", flags=("--save", "saved"))[1]
        self.assert_shows_the_same(serious(report)[0], *self.saved("*.cpp"))

    def test_a_folder_that_cannot_be_made_is_said_and_the_program_runs(self):
        done = self.preloaded(built("linked"), "mistake", options="save=/dev/null/saved")
        self.assertEqual((done.returncode, done.stdout), (0, "status 2000\n"))
        self.assertIn("cannot write /dev/null/saved", done.stderr)
        self.assertNotIn("is saved in", done.stderr)

    def test_the_calls_that_are_saved_from_a_recording_draw_its_finding_again(self):
        count = 0
        for number, recording in enumerate(faulty_recordings()):
            with self.subTest(recording.name):
                folder = self.folder / str(number)
                findings = serious(self.replayed("--save", folder, unpacked(recording, self.folder)))
                traces = list(folder.glob("*.trace"))
                self.assertEqual(len(traces), len(findings))
                for trace in traces:
                    header, calls = trace.read_text().split("\n", 1)
                    header = json.loads(header)
                    finding = header.pop("saved")["finding"]
                    self.assertLess(len(calls), 150_000)
                    self.assertEqual(list(map(essence, self.replayed(trace)["findings"])), [essence(finding)])
                    if finding["rule"] in NEED_MORE_THAN_CALLS:
                        continue
                    trace.write_text(f"{json.dumps(header)}\n{calls}")
                    # A search at the exit has chosen what these blame.
                    part = slice(1, 2) if recording.parent.name == "pytorch_failures" else slice(3)
                    self.assertIn(essence(finding)[part], [essence(f)[part] for f in self.replayed(trace)["findings"]])
                    count += 1
        self.assertGreater(count, 100)
