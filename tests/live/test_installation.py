"""`cudnncheck doctor` and the preload on installations that are not sound. None of it needs a GPU."""

import unittest

from support.harness import Case, example, has_gpu, python, rules
from support.installations import HOME, InstallationCase


@unittest.skipIf(has_gpu(), "needs a machine with no GPU")
class WithoutGpu(InstallationCase):
    def test_doctor_and_the_preload_say_the_same(self):
        done, found = self.doctor(LD_LIBRARY_PATH=HOME)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"cuDNN 9\.\d+\.\d+ for CUDA \d+\.\d+: .*libcudnn.so.9 \(the loader's")
        self.assertRegex(done.stdout, r"([79]) of \1 sub-libraries in order")
        report = self.checked(*python("cudnn.status('Create', c.byref(c.c_void_p()))"), flags=["--trace", "t"])[1]
        (finding,) = report["findings"]
        self.assertIn(finding["rule"], ("driver-unusable", "no-gpu"))
        self.assertEqual(finding["message"], found[finding["rule"]]["message"])
        self.assertEqual(self.replayed("t")["findings"], report["findings"])


def damage(part, data=b"version https://git-lfs"):
    """Also under the name that cuDNN tries next."""
    for path in (part, part.with_suffix("")):
        path.write_bytes(data)


class Parts(InstallationCase):
    def test_a_damaged_part_is_named_before_cudnn_fails_on_it(self):
        part = self.copy_without("cnn")
        whole = (HOME / part.name).read_bytes()
        for data, problem in ((b"version https://git-lfs", "no shared library"), (whole[:100000], "cut short")):
            damage(part, data)
            self.assertIn(problem, self.doctor(LD_LIBRARY_PATH=part.parent)[1]["sublibrary-missing"]["message"])
            done, report = self.checked(example("descriptors"), "fixed", LD_LIBRARY_PATH=part.parent)
            self.assertNotEqual(done.returncode, 0)
            self.assertEqual(rules(report), ["sublibrary-missing"])
            self.assertEqual(report["findings"][0]["function"], "cudnnCreateConvolutionDescriptor")

    def test_so_is_the_part_that_gives_the_version(self):
        part = self.copy_without("graph")
        damage(part)
        self.assertIn("sublibrary-missing", self.doctor(LD_LIBRARY_PATH=part.parent)[1])
        report = self.checked(example("descriptors"), "fixed", LD_LIBRARY_PATH=part.parent)[1]
        self.assertEqual(rules(report), ["sublibrary-missing"])

    def test_a_program_is_not_told_of_a_part_that_it_does_not_use(self):
        part = self.copy_without("adv")
        damage(part)
        done, report = self.checked(example("descriptors"), "fixed", LD_LIBRARY_PATH=part.parent)
        self.assertEqual((done.returncode, report["findings"]), (0, []))

    def test_a_part_that_goes_by_another_version(self):
        part = self.copy_without("cnn")
        part.with_name("old.so.9.1.0").write_bytes((HOME / part.name).read_bytes())
        part.symlink_to("old.so.9.1.0")
        message = self.doctor(LD_LIBRARY_PATH=part.parent)[1]["versions-mixed"]["message"]
        self.assertRegex(message, r"^libcudnn_cnn.so.9 is 9.1.0, but libcudnn_graph.so.9 is 9\.\d+")
        report = self.checked(example("descriptors"), "fixed", LD_LIBRARY_PATH=part.parent)[1]
        self.assertEqual([finding["message"] for finding in report["findings"]], [message])


class Copies(Case):
    def test_pythons_copy_is_found_and_one_that_cannot_be_loaded_is_named(self):
        library = self.folder / "site/nvidia/cudnn/lib/libcudnn.so.9"
        library.parent.mkdir(parents=True)
        library.write_text("damaged")
        done = self.cudnncheck("doctor", PYTHONPATH=self.folder / "site")
        self.assertIn(f"{library} (Python's choice)", done.stdout)
        self.assertIn(f"{library} cannot be loaded", done.stdout)
