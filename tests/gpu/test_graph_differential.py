"""Mutated graphs: the checker against the real cuDNN."""

import collections
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from gpu.graph_differential.draws import Graph
from support.harness import Case, needs_gpu

DRAWS = int(os.environ.get("DIFFERENTIAL_GRAPHS", "3000"))
FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))
SHARE, PROCESSES = 100, 7  # a process keeps no more graphs that lack a plan. Each has a searcher beside it


def different_seeds():
    seeds = {}
    for seed in range(FIRST_SEED, FIRST_SEED + 2 * DRAWS):
        seeds.setdefault(repr(Graph(seed)), seed)
    return list(seeds.values())[:DRAWS]


def explanation(findings):
    if any(finding["confirmed"] for finding in findings):
        return "a confirmed fix"
    if any(finding["rule"] not in ("no-plan-found", "call-failed") for finding in findings):
        return "a rule"
    return (
        "a likely reason" if any("Likely reason" in "".join(finding["details"]) for finding in findings) else "nothing"
    )


@needs_gpu
class GraphDifferential(Case):
    def work(self, jobs, reports=None):
        command = sys.executable, "-m", "gpu.graph_differential.worker"
        if reports:
            options = f"json={reports}/{jobs[0][0]}.json:notes=1:fix_seconds=250"
            done = self.preloaded(*command, given=json.dumps(jobs), options=options)
        else:
            done = self.plain(*command, given=json.dumps(jobs))
        self.assertNotRegex(done.stderr, r"\n(?!RuntimeError: cu)\w+Error: ")  # other than a fault on the GPU
        outcomes = {line["seed"]: line["outcome"] for line in map(json.loads, done.stdout.splitlines())}
        if len(outcomes) == len(jobs):
            return outcomes
        rest = jobs[len(outcomes) + 1 :]
        return outcomes | {jobs[len(outcomes)][0]: "crashed"} | (self.work(rest, reports) if rest else {})

    def try_share(self, seeds):
        """For each seed, how it ended, its findings, and how it ended with its fix."""
        folder = self.folder / str(seeds[0])
        folder.mkdir()
        outcomes = self.work([[seed, None] for seed in seeds], folder)
        findings = collections.defaultdict(list)
        for report in folder.iterdir():
            for finding in json.loads(report.read_text())["findings"]:
                files = [frame["file"] for frame in finding["stack"] if frame["file"].startswith("seed ")]
                if files and (finding["severity"] != "note" or finding["rule"] == "no-plan-found"):
                    findings[int(files[0].split()[1])].append(finding)
        fixes = [[seed, own["confirmed"]["edits"]] for seed in seeds for own in findings[seed] if own["confirmed"]]
        fixed = self.work(fixes)
        return [(seed, outcomes[seed], findings[seed], fixed.get(seed)) for seed in seeds]

    def test_graphs_without_a_plan_are_explained_and_fixes_work(self):
        seeds = different_seeds()
        size = min(SHARE, -(-DRAWS // PROCESSES))
        with ThreadPoolExecutor(PROCESSES) as pool:
            shares = pool.map(self.try_share, (seeds[at : at + size] for at in range(0, DRAWS, size)))
            results = [result for share in shares for result in share]
        if kept := os.environ.get("DIFFERENTIAL_RESULTS"):
            with open(kept, "w") as file:
                json.dump(results, file)
        unplanned = [found for _, outcome, found, _ in results if outcome in ("no plan", "invalid")]
        explained = collections.Counter(map(explanation, unplanned))
        print(f"\n{collections.Counter(result[1] for result in results)}; of those with no plan, {explained}")
        with self.subTest("false alarms"):
            self.assertEqual(
                [(seed, found) for seed, outcome, found, _ in results if outcome == "planned" and found], []
            )
        with self.subTest("fixes"):
            self.assertEqual([(seed, fixed) for seed, *_, fixed in results if fixed not in (None, "runs")], [])
        self.assertGreater(explained.total(), DRAWS / 5)
        self.assertLessEqual(explained["nothing"], 0.05 * explained.total())
