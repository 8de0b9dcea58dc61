"""The cudnncheck command."""

import json
import shutil
import signal
import subprocess
import tempfile

from support.harness import COMMAND, PRELOAD, Case, built, example, rules, serious

LINKED = built("linked")


class Run(Case):
    def test_exit_statuses(self):
        for words, status in (
            ((LINKED, "clean"), 0),
            ((LINKED, "mistake"), 1),
            (("--exitcode", "42", LINKED, "mistake"), 42),
            ((LINKED, "idle"), 3),
            (("--allow-no-calls", LINKED, "idle"), 0),
            ((built("no_plan"), "0"), 0),
            (("--fail-on-warnings", built("no_plan"), "0"), 1),
            (("--fail-on-warnings", LINKED, "clean"), 0),
            ((LINKED, "mistake-then-fail"), 9),
            ((LINKED, "crash"), 128 + signal.SIGSEGV),
        ):
            with self.subTest(words):
                self.assertEqual(self.cudnncheck("run", *words).returncode, status)

    def test_usage_errors_name_their_cause(self):
        for words, message in (
            (("run",), "which program?"),
            (("rnu",), "did you mean 'run'?"),
            (("run", "--jsno", "x", "--", "true"), "did you mean '--json'?"),
            (("run", "--on-error", "stop", "true"), "must be one of continue, skip, abort, trap"),
            (("run", "--json", "absent/r.json", "true"), "cannot write absent/r.json"),
            (("run", "./absent"), "cannot run ./absent: No such file"),
            (("report",), "TRACE is required"),
            (("report", "absent"), "cannot read absent"),
            (("report", "."), "holds no .trace file"),
            (("rules", "bufer-to-small"), "did you mean 'buffer-too-small'?"),
        ):
            with self.subTest(words):
                done = self.cudnncheck(*words)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)

    def test_the_programs_arguments_stay_its_own(self):
        words = ("--json", "", "--", "a b", "[x,y]", "--help")
        for separator in ((), ("--",)):
            self.assertEqual(self.cudnncheck("run", *separator, "printf", "%s|", *words).stdout, "|".join(words) + "|")

    def test_processes_merge_into_one_report_and_one_summary(self):
        done, report = self.checked("sh", "-c", '"$0" mistake; "$0" mistake; "$0" clean', LINKED, TMPDIR=self.folder)
        self.assertEqual((report["summary"]["calls"], report["findings"][0]["count"]), (9, 2))
        self.assertEqual(done.stderr.count("warnings in"), 1)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["report.json"])

    def test_a_signal_reaches_the_program_and_the_report_is_still_written(self):
        script = '"$0" mistake; exec sleep 60'
        command = (COMMAND, "run", "--json", self.folder / "report.json", "sh", "-c", script, LINKED)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
            running.stdout.readline()
            running.terminate()
        self.assertEqual((running.returncode, rules(self.read_report())), (128 + signal.SIGTERM, ["invalid-value"]))

    def test_a_report_in_shared_memory_is_replaced_like_any_file(self):
        with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
            for _ in range(2):
                self.cudnncheck("run", "--json", file.name, example("descriptors"), "faulty")
            self.assertEqual(len(serious(json.load(file))), 2)

    def test_odd_paths_stay_paths(self):
        odd = self.folder / 'it\'s a: "folder" \udcff'
        for part, file in (("bin", COMMAND), ("lib", PRELOAD), ("bin", LINKED)):
            (odd / part).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, odd / part)
        flags = ("--log", odd / "log", "--trace", odd, "--json", "report.json")
        self.assertEqual(self.plain(odd / "bin/cudnncheck", "run", *flags, odd / "bin/linked", "mistake").returncode, 1)
        self.assertIn('a: "folder"', self.read_report()["findings"][0]["stack"][0]["module"])
        self.assertEqual(self.replayed(odd)["findings"], self.read_report()["findings"])
        self.assertIn("n = 0", (odd / "log").read_text())


class Rules(Case):
    def test_list_and_explain(self):
        self.assertRegex(self.cudnncheck("rules").stdout, r"\nbuffer-too-small +error +A buffer is shorter")
        self.assertIn("Source: ", self.cudnncheck("rules", "Buffer_Too_Small").stdout)

    def test_rules_are_searched_by_the_start_of_words(self):
        def found(*words):
            return {line.split()[0] for line in self.cudnncheck("rules", *words).stdout.splitlines()}

        self.assertLessEqual({"first-non-finite", "non-finite-input", "variance-of-one-value"}, found("nan"))
        self.assertNotIn("buffer-too-small", found("nan"))
        self.assertLess(found("NaN", "gradient"), found("nan"))

    def test_a_clean_run_names_the_modes_that_look_further(self):
        self.assertIn("--verify finds NaNs", self.cudnncheck("run", example("descriptors"), "fixed").stderr)
        self.assertIn("CUDNNCHECK_OPTIONS=profile", self.preloaded(example("descriptors"), "fixed").stderr)
        self.assertNotIn("--verify", self.cudnncheck("run", "--verify", example("descriptors"), "fixed").stderr)
        self.assertNotIn("--verify", self.cudnncheck("run", example("descriptors"), "faulty").stderr)
