"""Where cuDNN alone returns from a call with garbage in it, it returns the same under cudnncheck."""

import os
import sys

from support.harness import Case, built

PROGRAM = (sys.executable, "-m", "live.garbage")
FIRST, COUNT = os.environ.get("GARBAGE_SEED", "0"), os.environ.get("GARBAGE_COUNT", "2500")

DYING_IS_EXPECTED = {
    f"{k}SAN_OPTIONS": os.environ.get(f"{k}SAN_OPTIONS", "") + ":log_path=stderr" for k in ("A", "UB", "T")
}


class Garbage(Case):
    def assert_unharmed(self, **variables):
        (self.folder / "seeds").write_text(self.plain(*PROGRAM, FIRST, COUNT, **DYING_IS_EXPECTED, **variables).stdout)
        command = ("sh", "-c", 'exec "$@" < seeds', "sh", *PROGRAM)
        plain = self.plain(*command, LD_PRELOAD="", **variables)
        self.assertEqual(plain.returncode, 0)
        self.assertGreater(len(plain.stdout.splitlines()), int(COUNT) / 2)
        for options in ("", "trace=t:log=l", "profile"):
            checked = self.preloaded(*command, options=options, **variables)
            self.assertEqual(checked.returncode, 0, checked.stdout[-200:] + checked.stderr[-2000:])
            self.assertEqual(checked.stdout.splitlines(), plain.stdout.splitlines())
            self.assertNotIn("was not fully checked", checked.stderr)
        summary = self.replayed("t")["summary"]
        self.assertGreater(summary["errors"], 100)
        return summary

    def test_every_function(self):
        self.assert_unharmed()

    def test_the_same_where_a_driver_answers(self):
        self.assertGreater(self.assert_unharmed(FAKE_DRIVER=built("libfake_driver.so"))["pointers_with_bounds"], 100)
