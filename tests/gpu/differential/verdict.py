"""Holds what the checker said of each marked call in some traces against what cuDNN did."""

import json
import subprocess
from collections import Counter

from support.harness import COMMAND, built


def is_specific(finding):
    """The catch-all says no more than the status, whether as an error or as the note on a query."""
    return finding["confirmed"] or not finding["message"].startswith("cuDNN returned")


class Verdict:
    def __init__(self, traces):
        listed = json.loads(subprocess.check_output([COMMAND, "rules", "--json", "/dev/stdout"]))["rules"]
        silent = {rule["id"] for rule in listed if rule["silent"]}
        self.counts = Counter()
        self.unexplained, self.false_alarms, self.fixes = [], [], {}
        self.passed_as_sound, self.crashed_unwarned = set(), []
        for line in subprocess.check_output([built("explain_marked_calls"), *traces], text=True).splitlines():
            seed, status, report = json.loads(line)
            if seed is None:
                self.crashed_unwarned.append(report)
                continue
            findings = [f for f in report["findings"] if f["severity"] == "error" or f["rule"] == "query-refused"]
            self.counts["refused" if status else "accepted"] += 1
            if not status and not findings:
                self.passed_as_sound.add(seed)
            if not status:
                self.counts["accepted, with an error"] += bool(findings)
                self.false_alarms += [(seed, f["rule"]) for f in findings if f["rule"] not in silent]
            elif not any(map(is_specific, findings)):
                self.unexplained.append(seed)
            for finding in findings:
                if finding["confirmed"]:
                    self.fixes[seed] = finding["confirmed"]["edits"]

    @property
    def share_explained(self):
        return 1 - len(self.unexplained) / self.counts["refused"]

    def __str__(self):
        return f"{dict(self.counts)}, {len(self.unexplained)} unexplained, {len(self.fixes)} confirmed fixes"
