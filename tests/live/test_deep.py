"""The option deep where CUPTI cannot work."""

import unittest

from support.harness import Case, built, has_gpu, rules


@unittest.skipIf(has_gpu(), "needs a machine with no GPU")
class WithoutCupti(Case):
    def test_it_says_what_goes_unchecked_and_carries_on(self):
        done, report = self.checked(built("no_plan"), "0", flags=["--deep"])
        self.assertEqual((done.returncode, rules(report)), (0, ["no-plan-found"]))
        (caveat,) = report["summary"]["caveats"]
        self.assertRegex(caveat, "^The option deep is off, because .* go unchecked")
