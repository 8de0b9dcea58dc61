"""`cudnncheck repro` and `doctor` on a GPU, and the same diagnoses from the preload."""

import os
from pathlib import Path

from support.harness import example, needs_gpu, python, rules
from support.installations import HOME, InstallationCase

CREATE = "cudnn.status('Create', c.byref(c.c_void_p()))"
OTHER = os.environ.get("OTHER_CUDNN_FOLDER")  # that holds another version of cuDNN 9


@needs_gpu
class Doctor(InstallationCase):
    def test_every_reproducer_behaves_as_described(self):
        done = self.cudnncheck("repro")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertNotIn("recording", done.stdout)

    def test_a_sound_installation_passes(self):
        done, found = self.doctor()
        self.assertEqual((done.returncode, found), (0, {}), done.stdout)
        self.assertGreaterEqual(done.stdout.count("matches the CPU reference"), 3)

    def test_each_part_of_another_version_is_named(self):
        if not OTHER:
            self.skipTest("needs OTHER_CUDNN_FOLDER")
        for name in ("ops", "cnn", "engines_precompiled"):
            with self.subTest(name):
                part = self.copy_without(name)
                part.symlink_to(Path(OTHER, part.name))
                path = f"{part.parent}:{HOME}:{os.environ.get('LD_LIBRARY_PATH', '')}"
                self.assertIn(part.name + " is 9.", self.doctor(LD_LIBRARY_PATH=path)[1]["versions-mixed"]["message"])
                done, report = self.checked(example("convolution_5x5"), "fixed", LD_LIBRARY_PATH=path)
                self.assertEqual(rules(report), ["versions-mixed"], done.stderr)
                part.parent.rename(self.folder / name)

    def test_hidden_gpus(self):
        self.assertEqual(list(self.doctor(CUDA_VISIBLE_DEVICES="")[1]), ["no-gpu"])
        self.assertEqual(rules(self.checked(*python(CREATE), CUDA_VISIBLE_DEVICES="")[1]), ["no-gpu"])

    def test_a_fork_after_cuda_has_started(self):
        done, report = self.checked(*python(f"Driver()\nos.wait() if os.fork() else {CREATE}"))
        self.assertEqual(rules(report), ["fork-after-cuda"], done.stderr)
        self.assertEqual(rules(self.checked(*python(f"os.wait() if os.fork() else {CREATE}"))[1]), [])
