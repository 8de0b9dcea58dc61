"""`cudnncheck report` on traces that were recorded on a GPU."""

import json
import random
import re

from gpu.differential.verdict import Verdict
from support.harness import RECORDINGS, Case, all_rules, rules, serious, unpacked

SAMPLE = RECORDINGS / "convolution.faulty.trace"


class Recordings(Case):
    def test_each_gives_the_findings_that_are_listed_for_it(self):
        listed = {}
        for line in (RECORDINGS / "findings.tsv").read_text().splitlines():
            name, *finding = line.split("\t")
            listed.setdefault(name, []).append(finding)
        for trace in RECORDINGS.rglob("*.trace*"):
            with self.subTest(trace.name):
                findings = self.replayed(unpacked(trace, self.folder))["findings"]
                found = [[f["rule"], f["function"], ",".join(f["arguments"]), str(f["count"])] for f in findings]
                self.assertEqual(found, listed.pop(str(trace.relative_to(RECORDINGS)), []))
        self.assertEqual(listed, {})

    def test_an_error_whose_work_has_ended_well_hides_no_later_kernel_fault(self):
        trace = unpacked(RECORDINGS / "deep_scenarios/kernel-fault.far-index.trace.xz", self.folder)
        trace.write_text(trace.read_text().replace('"room":64', '"room":32', 1))
        self.assertEqual(rules(self.replayed(trace)), ["buffer-too-small", "kernel-fault"])

    def test_each_scenario_of_the_graph_api_draws_its_rule(self):
        traces = sorted((RECORDINGS / "graph_scenarios").glob("*.xz"))
        self.assertGreater(len(traces), 50)
        for trace in traces:
            with self.subTest(trace.name):
                rule = trace.name.split(".")[0]
                report = self.replayed(unpacked(trace, self.folder))
                self.assertEqual(all_rules(report), [] if rule == "clean" else [rule])

    def test_each_scenario_of_the_option_deep_draws_its_rule(self):
        traces = sorted((RECORDINGS / "deep_scenarios").glob("*.xz"))
        self.assertGreater(len(traces), 30)
        for trace in [*traces, RECORDINGS / "deep_cuda_graphs.trace.xz"]:
            with self.subTest(trace.name):
                rule = trace.name.split(".")[0]
                report = self.replayed(unpacked(trace, self.folder))
                self.assertEqual(rules(report), [] if rule in ("clean", "deep_cuda_graphs") else [rule])
                if rule == "freed-memory":
                    related = report["findings"][0]["related"]
                    self.assertEqual([(r["what"], bool(r["stack"])) for r in related], [("allocated", 1), ("freed", 1)])

    def test_each_scenario_of_pytorchs_tensors_draws_its_rule(self):
        traces = sorted((RECORDINGS / "pytorch").glob("*.xz"))
        self.assertGreater(len(traces), 3)
        for trace in traces:
            with self.subTest(trace.name):
                report = self.replayed(unpacked(trace, self.folder))
                drawn = [trace.name.startswith(rule.replace("-", "_")) for rule in rules(report)]
                self.assertEqual(drawn, [] if trace.name.startswith("clean") else [True])
                self.assertGreater(report["summary"]["pointers_with_tensor"], 0)

    def test_pytorchs_failures_get_a_fix_in_its_terms(self):
        for name, fix in (
            ("convolution_in_int32", ".to(torch.float32)"),
            ("bias_in_double", ".to(torch.float32)"),
            ("attention_over_a_huge_batch", ".split(65535, dim=0)"),
        ):
            (finding,) = serious(self.replayed(unpacked(RECORDINGS / f"pytorch_failures/{name}.trace.xz", self.folder)))
            self.assertEqual(finding["severity"], "error")
            self.assertIn(fix, finding["fix"])

    def test_a_ragged_tensor_may_lie_inside_the_rows_of_another(self):
        trace = unpacked(RECORDINGS / "deep_scenarios/clean.ragged.trace.xz", self.folder)
        recorded = trace.read_text()
        for bounds, expected in (('"offset":256,"room":24320', []), ('"room":24320', ["index-out-of-range"])):
            trace.write_text(recorded.replace('"room":24576', bounds))
            self.assertEqual(rules(self.replayed(trace)), expected)

    def framework(self, name):
        report = self.replayed("--log", "log", unpacked(RECORDINGS / f"frameworks/{name}.trace.xz", self.folder))
        return report, (self.folder / "log").read_text()

    def test_the_frameworks_graphs_are_clean_and_their_tensors_named(self):
        for name in ("attention", "jax_attention", "other_convolutions", "cuda_graphs"):
            with self.subTest(name):
                report, log = self.framework(name)
                self.assertEqual((rules(report), report["summary"]["unknown_plan_runs"]), ([], 0))
                self.assertGreater(report["summary"]["pointers_with_exact_bounds"], 40)
                self.assertNotIn("cudnnBackendSetAttribute", log)
                for letters in ("Q", "K", "V", "O", "dO", "dQ", "dK", "dV") if "attention" in name else ():
                    self.assertRegex(log, rf"uid \d+, {letters} of the attention = 0x")

    def test_a_loaded_plan_of_attention_whose_query_was_edited(self):
        lines = unpacked(RECORDINGS / "frameworks/jax_attention.trace.xz", self.folder).read_text().splitlines()
        for edit, rule in (
            ({"dataType": "CUDNN_DATA_HALF"}, "gradient-of-other-type"),
            ({"stride": [16384, 64, 252, 1]}, "misaligned-attention-rows"),
        ):
            records = [json.loads(line) for line in lines]
            for record in (record for record in records if "graph" in record):
                graph = json.loads(record["graph"])
                next(tensor for tensor in graph["tensors"] if tensor["name"] == "1").update(edit)
                record["graph"] = json.dumps(graph)
            (self.folder / "edited.trace").write_text("".join(json.dumps(record) + "\n" for record in records))
            self.assertEqual(set(rules(self.replayed("edited.trace"))), {rule})

    def test_training_steps_are_clean(self):
        for name in ("resnet", "packed_lstm"):
            report = self.framework(name)[0]
            self.assertEqual((rules(report), report["summary"]["unknown_plan_runs"]), ([], 0))

    def test_a_short_pytorch_tensor(self):
        finding = self.framework("short_tensor")[0]["findings"][0]
        self.assertEqual((finding["rule"], finding["stack"][0]["function"]), ("buffer-too-small", "short_tensor"))
        self.assertIn(f"built at frameworks.py:{finding['stack'][0]['line']}", finding["details"][-1])

    def test_each_case_of_gpu_memory_draws_its_rule(self):
        traces = sorted((RECORDINGS / "gpu_memory").glob("*.trace"))
        self.assertGreater(len(traces), 30)
        for trace in traces:
            with self.subTest(trace.name):
                rule = trace.name.split(".")[0]
                self.assertEqual(rules(self.replayed(trace)), [] if rule == "clean" else [rule])

    def test_each_scenario_draws_its_rule(self):
        traces = sorted((RECORDINGS / "scenarios").glob("*.trace"))
        self.assertGreater(len(traces), 30)
        for trace in traces:
            with self.subTest(trace.name):
                rule = trace.name.split(".")[0]
                self.assertEqual(all_rules(self.replayed(trace)), [] if rule == "clean" else [rule])

    def test_a_sample_of_the_differential_test(self):
        verdict = Verdict([unpacked(RECORDINGS / "differential.trace.xz", self.folder)])
        self.assertGreater(min(verdict.counts["accepted"], verdict.counts["refused"], 3 * len(verdict.fixes)), 200)
        self.assertGreaterEqual(verdict.share_explained, 0.98, verdict.unexplained)
        self.assertEqual(verdict.false_alarms, [])

    def test_a_confirmed_fix_needs_no_gpu_to_be_read(self):
        finding = next(f for f in self.replayed(RECORDINGS / "fused_batch_norm.trace")["findings"] if f["confirmed"])
        changed = {edit["name"] for edit in finding["confirmed"]["edits"]}
        self.assertEqual(changed, {"CUDNN_TENSOR_NHWC", "CUDNN_BATCHNORM_SPATIAL_PERSISTENT"})
        self.assertRegex(finding["fix"], "both are needed. Confirmed by cuDNN 9.19.0 on NVIDIA")

    def test_the_log_and_the_report_map_an_rnns_weights(self):
        (weights,) = self.replayed("--log", "log", RECORDINGS / "scenarios/clean.rnn.trace")["rnn_weights"]
        self.assertEqual((weights["bias_mode"], len(weights["pieces"])), ("CUDNN_RNN_DOUBLE_BIAS", 32))
        log = (self.folder / "log").read_text()
        self.assertIn(f"weightSpaceSize = {weights['bytes']}\n    Weights of the LSTM", log)
        self.assertEqual(log.count(weights["formula"]), 1)

    def test_correct_programs_are_clean(self):
        traces = [*RECORDINGS.glob("*.fixed.trace"), *RECORDINGS.glob("*.valid*.trace")]
        self.assertGreaterEqual(len(traces), 3)
        report = self.replayed(*traces)
        self.assertEqual((rules(report), report["summary"]["caveats"]), ([], []))
        self.assertGreater(report["summary"]["pointers_with_bounds"], 400)

    def test_the_faulty_example(self):
        report = self.replayed(SAMPLE)
        self.assertEqual(rules(report), ["buffer-too-small", "wrong-scalar-type"])
        finding = report["findings"][0]
        self.assertEqual((finding["function"], finding["arguments"]), ("cudnnConvolutionForward", ["y"]))
        self.assertEqual(finding["message"], "y needs 32768 bytes, but its allocation has 8192.")
        self.assertEqual(finding["stack"][0]["function"], "main")
        self.assertTrue(finding["stack"][0]["file"].endswith("examples/convolution.cpp"))

    def test_a_trace_that_is_named_twice_counts_once(self):
        self.assertEqual(self.replayed(SAMPLE, SAMPLE), self.replayed(SAMPLE))


class Damage(Case):
    def written(self, data):
        (self.folder / "t.trace").write_bytes(data)
        return "t.trace"

    def test_an_editors_changes_make_no_difference(self):
        edited = b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b" \r\n\r\n").rstrip()
        self.assertEqual(self.replayed(self.written(edited)), self.replayed(SAMPLE))

    def test_a_cut_trace_is_read_up_to_the_cut(self):
        report = self.replayed(self.written(SAMPLE.read_bytes()[:-9]))
        self.assertEqual(report["findings"], self.replayed(SAMPLE)["findings"])
        self.assertTrue(any("cut off" in caveat for caveat in report["summary"]["caveats"]))

    def test_anything_else_is_refused_with_its_line(self):
        header = SAMPLE.read_bytes().splitlines(keepends=True)[0]
        for data, message in (
            (b"", ":1: empty"),
            (b"\x7fELF\0\0\n", ":1: not a cudnncheck trace"),
            (b'{"format": 1}\n', ":1: not a cudnncheck trace"),
            (json.dumps({"cudnncheck_trace": 99}).encode(), ":1: trace format 99 needs a newer cudnncheck"),
            (header + b"garbage\n" + header, ":2: not valid JSON"),
            (header + b'{"return": 5}\n', ":2: a call returns that never began"),
            (header + b'{"call": 1, "function": 7}\n', ":2: "),
            (header + b"[" * 100000 + b"\n", ":2: nested deeper"),
            (header + b" " * (17 << 20) + b"\n", ":2: the line is longer"),
        ):
            with self.subTest(message):
                done = self.cudnncheck("report", self.written(data))
                self.assertEqual(done.returncode, 2)
                self.assertIn("t.trace" + message, done.stderr)

    def test_no_number_in_a_call_can_crash_the_rules(self):
        choice = random.Random(1).choice
        odd = ("0", "0", "-1", "1", "9", "2147483647", "-2147483648", *[None] * 60)
        for trace in ["differential", "frameworks/attention", "frameworks/jax_attention", "deep_cuda_graphs"] * 3:
            lines = unpacked(RECORDINGS / f"{trace}.trace.xz", self.folder).read_text().splitlines(keepends=True)
            small = re.compile(r'(?<!"call":)(?<=[:,\[])\d{1,3}(?=[,}\]])')
            kinds = ('{"call"', '{"event"')
            damaged = [small.sub(lambda m: choice(odd) or m[0], x) if x.startswith(kinds) else x for x in lines]
            name = self.written("".join(x for x in damaged if not x.startswith('{"stack"')).encode())
            self.assertEqual(self.cudnncheck("report", "--log", "/dev/null", name).returncode, 1)

    def test_a_trace_is_not_overwritten_by_its_own_report(self):
        name = self.written(SAMPLE.read_bytes())
        self.assertEqual(self.cudnncheck("report", "--json", name, name).returncode, 2)
        self.assertEqual((self.folder / name).read_bytes(), SAMPLE.read_bytes())
