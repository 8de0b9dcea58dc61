"""The preload inside a process that threads, forks, execs, crashes and exits, against the real cuDNN."""

import signal
import unittest

from support.harness import COMMAND, SANITIZER, WITH_TSAN, Case, built, rules, serious

LINKED = built("linked")
# A sanitizer's child hangs if another thread was inside the sanitizer's allocator: llvm/llvm-project#96600.
FORK = "fork-after-calls" if SANITIZER else "fork-amid-calls"


class Process(Case):
    def assert_found(self, scene, calls, count):
        done, report = self.checked(LINKED, scene, flags=("--trace", "traces"))
        self.assertEqual((report["summary"]["calls"], rules(report)), (calls, ["invalid-value"]), done.stderr)
        self.assertEqual(serious(report)[0]["count"], count)
        replayed = self.replayed("traces")
        self.assertEqual((replayed["summary"]["calls"], replayed["findings"][0]["count"]), (calls, count))
        return done

    def test_results_errno_and_error_text_are_unchanged(self):
        plain = self.plain(LINKED, "observe").stdout
        self.assertIn("n <= 0", plain)
        self.assertEqual(self.preloaded(LINKED, "observe", options="log=l:trace=t:json=j").stdout, plain)

    def test_silent_and_idle_without_cudnn_calls(self):
        done = self.preloaded(LINKED, "idle", options="log=l:trace=t:json=j:nonsense=1")
        self.assertEqual((done.returncode, done.stderr, list(self.folder.iterdir())), (0, "", []))

    def test_threads(self):
        self.assertEqual(self.assert_found("threads", 12000, 40).stderr.count("invalid-value"), 1)

    def test_fork(self):
        self.assertEqual(self.assert_found(FORK, 6021, 5).stdout, "child 0\n" * 5)
        self.assertEqual(len(list((self.folder / "traces").iterdir())), 6)

    @unittest.skipIf(WITH_TSAN, "ThreadSanitizer takes that lock itself")
    def test_a_child_never_inherits_the_loaders_lock_from_us(self):
        self.assertEqual(self.preloaded(LINKED, "fork-amid-look-ups").returncode, 0)

    def test_exec(self):
        self.assert_found("exec", 6, 1)

    def test_exit_handlers(self):
        self.assert_found("exit-handlers", 9, 1)
        self.assertIn("1 error, 0 warnings in 9 calls", self.preloaded(LINKED, "exit-handlers").stderr.splitlines()[-1])

    def test_a_kill_loses_nothing(self):
        self.assertEqual(self.assert_found("mistake-then-kill", 9, 2).returncode, 128 + signal.SIGKILL)

    def test_no_ending_loses_a_finding_or_leaves_a_file(self):
        (self.folder / "tmp").mkdir()
        for ending, status in (("exit", 1), ("fault", 128 + signal.SIGSEGV), ("interrupt", -signal.SIGINT)):
            with self.subTest(ending):
                # In a session of its own, since Ctrl-C goes to the whole group.
                command = ("setsid", "-w", COMMAND, "run", "--json", "report.json", "--trace", ending)
                done = self.plain(*command, LINKED, f"mistake-then-{ending}", TMPDIR="tmp", LD_PRELOAD="")
                self.assertEqual((done.returncode, list((self.folder / "tmp").iterdir())), (status, []))
                self.assertEqual(rules(self.read_report()) + rules(self.replayed(ending)), ["invalid-value"] * 2)
                self.preloaded("setsid", "-w", LINKED, f"mistake-then-{ending}", options="json=bare.json")
                self.assertEqual(rules(self.read_report("bare.json")), ["invalid-value"])

    def test_many_threads_that_share_descriptors(self):
        for flags in ((), ("--trace", "traces", "--html", "html")):
            done, report = self.checked(LINKED, "stress", flags=flags)
            self.assertEqual((done.returncode, rules(report)), (1, ["invalid-value"]), done.stderr)
            self.assertEqual(report["summary"]["calls"], 2 + 32 * 600 * 8 - 3 * 61)
        self.assertEqual(self.replayed("traces")["findings"][0]["count"], report["findings"][0]["count"])

    def test_threads_that_draw_different_findings_at_once(self):
        self.checked(built("callers"), "threads", "kill")
        self.preloaded(built("callers"), "threads", "kill", options="json=bare.json")
        for name in ("report.json", "bare.json"):
            self.assertEqual(len(rules(self.read_report(name))), 60)

    def test_a_closed_or_broken_stderr_does_no_harm(self):
        for script in ('"$0" mistake 2>&-', '{ sleep 0.1; "$0" mistake 2>&1 >&3; echo $? >&3; } | true'):
            done = self.preloaded("sh", "-c", f"exec 3>&1; {script}", LINKED, options="json=report.json")
            self.assertEqual((done.returncode, done.stdout.rstrip("0\n")), (0, "status 2"))
            self.assertEqual(rules(self.read_report()), ["invalid-value"])

    def test_the_programs_own_descriptors_are_never_written(self):
        self.assert_found("close-descriptors", 6, 1)
        self.assertEqual((self.folder / "own.txt").read_text(), "")

    def test_a_crash_inside_cudnn_is_explained_first(self):
        done, report = self.checked(LINKED, "crash", flags=("--trace", "traces"))
        self.assertEqual((done.returncode, rules(report)), (128 + signal.SIGSEGV, ["invalid-pointer"]))
        self.assertIn("dimA is 0x10", done.stderr)
        replayed = self.replayed("traces")
        self.assertEqual(replayed["findings"], report["findings"])
        self.assertIn("ends inside cudnnSetTensorNdDescriptorEx", replayed["summary"]["caveats"][0])

    def test_floating_point_traps_are_not_set_off(self):
        self.assertEqual(self.preloaded(LINKED, "trap-arithmetic").stdout, "status 0\n")


class Options(Case):
    def test_on_error(self):
        for scene in ("crash", "destroy-twice"):
            done = self.preloaded(LINKED, scene, options="on_error=skip")
            self.assertEqual((done.returncode, done.stdout), (0, "status 2000\n"))
        for action, ending in (("abort", signal.SIGABRT), ("trap", signal.SIGTRAP)):
            done = self.preloaded(LINKED, "crash", options=f"on_error={action}:json=report.json")
            self.assertEqual((done.returncode, rules(self.read_report())), (-ending, ["invalid-pointer"]))

    def test_exitcode(self):
        for scene, options, status in (
            ("mistake", "", 0),
            ("mistake", "exitcode=42", 42),
            ("clean", "exitcode=42", 0),
            ("mistake-then-fail", "exitcode=42", 9),
        ):
            done = self.preloaded(LINKED, scene, options=options)
            self.assertEqual((done.returncode, done.stdout), (status, self.plain(LINKED, scene).stdout))

    def test_an_unknown_option_is_named_and_the_program_runs(self):
        done = self.preloaded(LINKED, "clean", options="on_eror=skip")
        self.assertEqual(done.returncode, 0)
        self.assertIn("unknown option 'on_eror'; did you mean 'on_error'?", done.stderr)

    def test_paths_are_relative_to_where_the_program_started(self):
        self.preloaded(LINKED, "mistake-elsewhere", options="json=report.json")
        self.assertEqual(rules(self.read_report()), ["invalid-value"])

    def test_a_cleared_environment_does_not_have_a_finding_printed_twice(self):
        self.assertEqual(self.checked(LINKED, "mistake-elsewhere")[0].stderr.count("error: invalid-value"), 1)

    def test_a_file_that_cannot_be_written_is_said_once(self):
        done = self.preloaded(LINKED, "threads", options="log=/dev/full:json=absent/report.json")
        self.assertEqual((done.returncode, done.stderr.count("cannot write")), (0, 2))

    @unittest.skipIf(WITH_TSAN, "ThreadSanitizer cannot start under that limit")
    def test_so_is_a_limit_on_its_size(self):
        done = self.preloaded("sh", "-c", 'ulimit -f 8; exec "$0" threads', LINKED, options="trace=traces")
        self.assertEqual((done.returncode, done.stderr.count("File too large")), (0, 1))

    def test_concurrent_processes_do_not_overwrite_each_others_report(self):
        self.preloaded(LINKED, FORK, options="json=report.json")
        self.assertEqual(len(list(self.folder.glob("report.json*"))), 6)

    def test_colour_only_on_a_terminal(self):
        on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
        shown = self.preloaded("python3", "-c", on_terminal, LINKED, "mistake", TERM="xterm", NO_COLOR="")
        self.assertIn("\x1b[31merror:", shown.stdout)
        self.assertNotIn("\x1b", self.preloaded(LINKED, "mistake").stderr)
