"""`cudnncheck repro`, as far as it needs no GPU."""

import os
import shutil
import signal
import subprocess
import time
import unittest

from support.harness import BUILD, Case, has_gpu


class Repro(Case):
    def test_every_recording_shows_its_rules_and_a_fixed_form_that_is_right(self):
        names = [line.split()[0] for line in self.cudnncheck("repro", "--list").stdout.splitlines()]
        self.assertGreaterEqual(len(names), 20)
        done = self.cudnncheck("repro", "--recorded")
        self.assertEqual(done.returncode, 0, done.stdout)
        for name, shown in zip(names, done.stdout.split("\n\n")[:-1], strict=True):
            with self.subTest(name):
                self.assertIn("This is a recording", shown)
                self.assertIn("matches the CPU reference", shown.split("is clean and right")[1])

    @unittest.skipIf(has_gpu(), "needs a machine with no GPU")
    def test_without_a_gpu_it_runs_what_it_can(self):
        live, recorded, summary = self.cudnncheck("repro", "Descriptors", "fused-batch-norm").stdout.split("\n\n")
        self.assertNotIn("recording", live)
        self.assertIn("descriptor-never-set", live)
        self.assertIn("This is a recording, since there is no GPU here", recorded)
        self.assertIn("1 of them did not run here", summary)

    def test_a_wrong_name_gets_a_suggestion(self):
        done = self.cudnncheck("repro", "lstm_weight")
        self.assertEqual(done.returncode, 2)
        self.assertIn("did you mean 'lstm_weights'", done.stderr)

    def tree_with_a_hanging_program(self):
        for folder in ("bin", "lib", "share"):
            shutil.copytree(BUILD / folder, self.folder / folder)
        program = self.folder / "libexec/cudnncheck/rnn"
        program.parent.mkdir(parents=True)
        program.write_text("#!/bin/sh\necho $$ > started.part; mv started.part started; exec sleep 200\n")
        program.chmod(0o755)
        return self.folder / "bin/cudnncheck"

    def test_a_program_that_hangs_fails_at_the_time_limit(self):
        done = self.plain(self.tree_with_a_hanging_program(), "repro", "--timeout", "1", "rnn")
        self.assertEqual(done.returncode, 1)
        self.assertIn("It runs out of time", done.stdout)

    def test_an_interruption_leaves_no_process_and_no_file(self):
        (self.folder / "tmp").mkdir()
        options = {"cwd": self.folder, "env": os.environ | {"TMPDIR": "tmp"}, "stdout": subprocess.DEVNULL}
        with subprocess.Popen([self.tree_with_a_hanging_program(), "repro", "rnn"], **options) as command:
            while not (self.folder / "started").exists() and command.poll() is None:
                time.sleep(0.01)
            command.send_signal(signal.SIGTERM)
        self.assertEqual((command.returncode, list((self.folder / "tmp").iterdir())), (128 + signal.SIGTERM, []))
        self.assertRaises(ProcessLookupError, os.kill, int((self.folder / "started").read_text()), 0)
