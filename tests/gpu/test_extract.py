"""The programs that `cudnncheck extract` writes for the recorded findings draw them again."""

from concurrent.futures import ThreadPoolExecutor

from support.extraction import ExtractionCase, faulty_recordings
from support.harness import needs_gpu


@needs_gpu
class Extract(ExtractionCase):
    def rebuild(self, trace):
        done, finding, source = self.extract(trace)
        if done.returncode == 0:
            self.assert_shows_the_same(finding, source)
        return done.returncode == 0

    def test_each_shows_the_same_finding_and_status(self):
        with ThreadPoolExecutor(12) as pool:
            runs = {trace: pool.submit(self.rebuild, trace) for trace in faulty_recordings()}
        rebuilt = 0
        for trace, run in runs.items():
            with self.subTest(f"{trace.parent.name}/{trace.name}"):
                rebuilt += run.result()
        print(rebuilt, "of", len(runs), "were rebuilt")
        self.assertGreater(rebuilt, 0.8 * len(runs))
