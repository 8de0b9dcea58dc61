"""Signals, cancellation and the loader's lock never hang or end the program."""

import os
import pty
import signal
import unittest

from support.harness import COMMAND, PRELOAD, SANITIZER, WITH_TSAN, Case, built, rules, serious

PROGRAM = built("interrupted")
MODES = ("json=report.json", "trace=traces:log=log:json=report.json")
DELAYS = (200, 3_000, 9_100, 27_000, 40_300, 61_000)  # before and after record-writer takes over
needs_own_heap = unittest.skipIf(SANITIZER, "a sanitizer's allocator does not survive being interrupted")


class Interruptions(Case):
    def each_run(self, scene, delays=DELAYS):
        for options in MODES:
            for delay in delays:
                (self.folder / "report.json").unlink(missing_ok=True)
                done = self.preloaded("timeout", "-sKILL", "60", PROGRAM, scene, str(delay), options=options)
                self.assertEqual(done.returncode, 0, f"{options} after {delay}: {done.stderr}")
                yield done

    def assert_ends_with_its_finding(self, scene, delays=DELAYS):
        for done in self.each_run(scene, delays):
            self.assertEqual(rules(self.read_report()), ["invalid-value"])
            self.assertRegex(done.stderr, "1 error, 0 warnings|results are incomplete")

    @needs_own_heap
    def test_exit_from_a_signal_handler(self):
        self.assert_ends_with_its_finding("exit")

    @needs_own_heap
    def test_and_with_threads_that_must_end_first(self):
        self.assert_ends_with_its_finding("join-at-exit")
        self.assert_ends_with_its_finding("join-in-handler", DELAYS[1::3])

    @unittest.skipIf(SANITIZER, "a sanitizer has its own dl_iterate_phdr")
    def test_no_handler_runs_while_we_hold_the_loaders_list_of_modules(self):
        both = f"{PRELOAD}:{built('libwatched_loader.so')}"
        done = self.preloaded(PROGRAM, "exit", "30000", options=MODES[1], LD_PRELOAD=both)
        self.assertEqual(set(done.stdout.split()), {"held"}, done.stderr)

    @needs_own_heap
    def test_fork_from_a_signal_handler(self):
        self.assert_ends_with_its_finding("fork")

    def test_after_a_jump_out_of_a_call_the_results_are_incomplete(self):
        (self.folder / "s").write_text("[on purpose]\nrule = invalid-pointer")
        done, report = self.checked(PROGRAM, "jump", "0", flags=("--suppressions", "s", "--trace", "traces"))
        self.assertEqual((done.returncode, report["summary"]["complete"]), (3, False), done.stderr)
        self.assertIn("Calls went unchecked", done.stderr)
        self.assertEqual(self.cudnncheck("report", "--suppressions", "s", "traces").returncode, 3)

    def test_a_cancelled_thread_ends_alone_and_the_checking_goes_on(self):
        for scene, errors in (("cancel", 1), ("cancel-pending", 2), ("cancel-anywhere", 1))[: 2 if WITH_TSAN else 3]:
            for done in self.each_run(scene, DELAYS[::2]):
                report = self.read_report()
                self.assertEqual((done.stdout, len(serious(report))), ("cancelled\n", errors), scene)
                self.assertTrue(report["summary"]["complete"])

    def test_a_finding_while_a_constructor_calls_cudnn(self):
        for options in (*MODES, "save=saved:html=html:json=report.json"):
            done = self.preloaded(PROGRAM, "constructor", "0", built("libslow_plugin.so"), options=options)
            summary = self.read_report()["summary"]
            self.assertEqual((done.stdout, summary["calls"], summary["errors"]), ("loaded\n", 9, 1), done.stderr)

    @unittest.skipIf(WITH_TSAN, "the command is started without its runtime")
    def test_ctrl_c_ends_a_loop_around_run_unless_the_program_handles_it(self):
        for program, goes_on in (("echo ready; exec sleep 60", False), ("trap 'exit 5' INT; echo ready; read a", True)):
            pid, terminal = pty.fork()
            if pid == 0:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                os.execvp("bash", ["bash", "-c", '"$0" run -- sh -c "$1"; exit 77', COMMAND, program])
            with open(terminal, "r+b", buffering=0) as screen:
                self.assertIn(b"ready", screen.readline())
                screen.write(b"\x03")
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            self.assertEqual(status, 77 if goes_on else -signal.SIGINT)
