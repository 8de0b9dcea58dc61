"""Suppression files, live and on traces."""

from support.harness import RECORDINGS, Case, built, example, rules

FAULTY = (example("descriptors"), "faulty")
SAMPLE = RECORDINGS / "convolution.faulty.trace"


class Suppressions(Case):
    def test_what_is_generated_silences_the_next_run_and_its_hits_are_counted(self):
        (self.folder / "s").write_text("[mine]\nrule = freed-memory")
        for _ in range(2):
            self.assertEqual(self.cudnncheck("run", "--gen-suppressions", "s", *FAULTY).returncode, 1)
        done, report = self.checked(*FAULTY, flags=["--suppressions", "s", "--on-error", "abort"])
        self.assertEqual((rules(report), len(report["suppressed"])), ([], 2))
        self.assertEqual([entry["hits"] for entry in report["summary"]["suppressions"]], [0, 3, 1])
        self.assertIn("Suppressed 3 times: descriptor-never-set", done.stderr)
        self.assertIn("1 suppression matched nothing", done.stderr)
        self.assertNotIn("error:", done.stderr)
        self.assertEqual(done.stdout, self.plain(*FAULTY).stdout)

    def test_the_bare_preload_writes_and_reads_them(self):
        self.preloaded(*FAULTY, options="gen_suppressions=s")
        self.assertIn("0 errors", self.preloaded(*FAULTY, options="suppressions=s").stderr)

    def test_a_suppressed_call_is_not_skipped(self):
        (self.folder / "s").write_text("[all]\nrule = *")
        self.cudnncheck("run", "--suppressions", "s", "--on-error", "skip", "--log", "log", *FAULTY)
        self.assertNotIn("skipped", (self.folder / "log").read_text())

    def test_the_stored_sample_also_as_an_editor_saves_it(self):
        text = (RECORDINGS / "sample.supp").read_bytes()
        for data in (text, b"\xef\xbb\xbf" + text.upper().replace(b"\n", b" \r\n\t")):
            (self.folder / "s").write_bytes(data)
            self.assertEqual(rules(self.replayed("--suppressions", "s", SAMPLE)), ["wrong-scalar-type"])

    def test_a_wrong_file_stops_run_but_not_the_program(self):
        (self.folder / "s").write_text("[a]\nrules = *")
        done = self.cudnncheck("run", "--suppressions", "s", *FAULTY)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("s:2: expected", done.stderr)
        done = self.preloaded(built("no_plan"), "0", options="suppressions=s")
        self.assertEqual(done.returncode, 0)
        self.assertIn("nothing is suppressed", done.stderr)

    def test_no_report_overwrites_the_file_and_an_endless_one_is_refused(self):
        (self.folder / "s").write_text("[all]\nrule = *")
        self.assertEqual(self.cudnncheck("report", "--suppressions", "s", "--html", "s", SAMPLE).returncode, 2)
        self.assertEqual((self.folder / "s").read_text(), "[all]\nrule = *")
        self.assertIn("larger than 1 MiB", self.cudnncheck("report", "--suppressions", "/dev/zero", SAMPLE).stderr)
