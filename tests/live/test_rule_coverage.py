"""Every rule is explained, and has a test where it fires and one where it must not."""

import json
import re

from support.harness import TESTS, Case


class RuleCoverage(Case):
    def setUp(self):
        super().setUp()
        self.rules = json.loads(self.cudnncheck("rules", "--json", "/dev/stdout").stdout)["rules"]

    def test_every_rule_is_explained_once(self):
        self.assertEqual(len({rule["id"] for rule in self.rules}), len(self.rules))
        self.assertEqual([rule["id"] for rule in self.rules if "" in rule.values()], [])

    def test_every_rule_has_both_tests(self):
        sources = "".join(path.read_text() for path in (TESTS / "unit").glob("*.cpp"))
        for macro in ("FIRES", "QUIET"):
            tested = set(re.findall(macro + r'\(\s*"([\w-]+)"', sources))
            self.assertEqual(tested, {rule["id"] for rule in self.rules}, macro)

    def test_the_manual_is_up_to_date(self):
        written = (TESTS.parent / "docs/rules.md").read_text()
        self.assertEqual(written, self.cudnncheck("rules", "--markdown").stdout, "run `make docs`")
