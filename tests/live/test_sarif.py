"""The SARIF report."""

from urllib.parse import quote

from support.harness import RECORDINGS, Case, example


class Sarif(Case):
    def test_results_have_their_rule_place_and_stack(self):
        odd = f"{self.folder}/a b/{{0}}#.cpp"
        text = (RECORDINGS / "convolution.faulty.trace").read_text().replace("./examples/convolution.cpp", odd)
        (self.folder / "t.trace").write_text(text)
        (self.folder / "s").write_text("[known]\nrule = wrong-scalar-type")
        self.cudnncheck("report", "--sarif", "r.sarif", "--suppressions", "s", "t.trace")
        log = self.read_report("r.sarif")
        (run,) = log["runs"]
        overrun, (scalar,) = run["results"][0], run["properties"]["suppressedResults"]
        self.assertNotIn("wrong-scalar-type", [result["ruleId"] for result in run["results"]])
        self.assertEqual((log["version"], overrun["level"]), ("2.1.0", "error"))
        self.assertEqual(run["tool"]["driver"]["rules"][overrun["ruleIndex"]]["id"], "buffer-too-small")
        place = {"artifactLocation": {"uri": quote("a b/{0}#.cpp"), "uriBaseId": "SRCROOT"}}
        self.assertEqual(overrun["locations"][0]["physicalLocation"], place | {"region": {"startLine": 26}})
        self.assertIn("{{0}}#.cpp:15", overrun["message"]["text"])
        self.assertEqual(overrun["stacks"][0]["frames"][0]["location"], overrun["locations"][0])
        self.assertEqual(("suppressions" in overrun, scalar["suppressions"][0]["kind"]), (False, "external"))

    def test_run_and_the_bare_preload_write_it(self):
        self.cudnncheck("run", "--sarif", "run.sarif", example("descriptors"), "faulty")
        self.preloaded(example("descriptors"), "faulty", options="sarif=bare.sarif")
        of_run, bare = (self.read_report(name)["runs"][0]["results"] for name in ("run.sarif", "bare.sarif"))
        self.assertEqual((len(of_run), of_run), (2, bare))
