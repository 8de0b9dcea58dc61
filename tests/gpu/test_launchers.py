"""Four ranks under the real launchers, of which the third is faulty."""

import shutil

from support.harness import Case, example, needs_gpu, serious

# A rank that failed would make its launcher end the others.
BY_RANK = 'if [ "${RANK:-$OMPI_COMM_WORLD_RANK}" = 2 ]; then "$0" faulty || true; else "$0" fixed; fi'


@needs_gpu
class Launchers(Case):
    def assert_names_the_rank(self, *launcher):
        if not shutil.which(launcher[0]):
            self.skipTest(f"needs {launcher[0]}")
        done, live = self.checked(*launcher, "sh", "-c", BY_RANK, example("convolution"), flags=["--trace", "traces"])
        self.assertEqual(len(list(self.folder.glob("traces/*-rank?-*.trace"))), 4, done.stderr)
        for report in (live, self.replayed("traces")):
            self.assertEqual([finding["ranks"] for finding in serious(report)], [[2], [2]])
            (odd,) = report["summary"]["odd_ranks"]
            self.assertRegex(odd, r"^Rank 2 \(on \S+\) differs from ranks 0-1, 3: it .*has buffer-too-small")

    def test_torchrun(self):
        self.assert_names_the_rank("torchrun", "--nproc-per-node=4", "--master-addr=127.0.0.1", "--no-python")

    def test_mpirun(self):
        self.assert_names_the_rank("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4")
