"""What the option verify must say of the programs in this folder, with a GPU or without."""

import json

from support.harness import serious


class Expectations:
    """For a Case whose `python` has PyTorch."""

    def scenario(self, name, *flags, **variables):
        done, report = self.checked(
            self.python, "-m", "computations.scenarios", name, flags=["--verify", *flags], **variables
        )
        self.assertNotIn("Traceback", done.stderr)
        return report

    def assert_says(self, name, rule, *patterns):
        report = self.scenario(name, "--trace", "traces")
        (finding,) = serious(report)
        self.assertEqual(finding["rule"], rule)
        for pattern in patterns:
            self.assertRegex("\n".join([finding["message"], *finding["details"], finding["fix"]]), pattern)
        self.assertIn(name, [frame["function"] for frame in finding["stack"]])
        replayed = self.replayed("traces")
        self.assertEqual(
            (serious(replayed), replayed["summary"]["verified"]), ([finding], report["summary"]["verified"])
        )
        return finding

    def trials(self, *words):
        """The lines that it prints, and what the option has covered."""
        name = f"{hash(words)}.json"
        done = self.preloaded(
            self.python, "-m", "computations.trials", *map(str, words), options=f"verify_all:fix_seconds=0:json={name}"
        )
        self.assertNotIn("Traceback", done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()], self.read_report(name)["summary"]["verified"]

    def test_every_call_is_scanned_and_only_some_are_recomputed(self):
        report = self.scenario("clean_steps")
        covered = report["summary"]["verified"]
        self.assertEqual(
            (serious(report), covered["scanned_calls"], covered["recomputed_configurations"]), ([], 600, 1)
        )
        self.assertIn(covered["recomputed_calls"], range(3, 100))

    def test_a_nan_is_reported_once_where_it_arrives(self):
        finding = self.assert_says("nan_in_a_batch", "non-finite-input", r"\[1, 2, 3, 4\] of x is NaN", "run 200 of")
        self.assertEqual(
            (finding["count"], [place["what"] for place in finding["related"]]), (1, ["the last clean call"])
        )

    def test_an_overflow_has_its_true_value_though_its_run_was_only_scanned(self):
        self.assert_says(
            "overflow_in_the_second_layer",
            "result-overflows",
            "true value is 80000, and half ends at 65504",
            "run 200 of",
        )

    def test_the_statistics_that_a_graph_saves_are_checked(self):
        self.assert_says("saved_statistics_spoiled", "wrong-result", "inverse")

    def test_a_negative_variance(self):
        self.assert_says("negative_variance", "invalid-input-data", r"\[0, 2, 0, 0\] of estimatedVariance is -0.5")

    def test_statistics_of_another_forward_pass(self):
        self.assert_says("statistics_of_other_keys", "invalid-input-data", "forward pass on this Q and K")

    def test_labels_that_cannot_be_aligned(self):
        self.assert_says("labels_that_cannot_be_aligned", "invalid-input-data", "cannot be aligned")
