"""What the option save_data must leave of the programs in this folder, with a GPU or without."""

import json
import re
import struct
from pathlib import Path

from support.extraction import RUNTIME
from support.harness import CUDNN, built, has_gpu

# Without a GPU, the program's library computes nothing.
LIBRARIES = [CUDNN, RUNTIME] if has_gpu() else [built("libmeddling_stand_in.so"), CUDNN, built("libfake_runtime.so")]
FOLDERS = ":".join(str(Path(library).parent) for library in LIBRARIES)


def floats_in(path):
    """For each input of a data file, those that are not zero, by their places."""
    data, inputs = path.read_bytes(), [{}]
    while data:
        offset, length = struct.unpack_from("QQ", data)
        whole = bytes(offset % 4) + data[16 : 16 + length] + bytes(-(offset + length) % 4)
        inputs[-1] |= {offset // 4 + at: value for at, (value,) in enumerate(struct.iter_unpack("f", whole)) if value}
        inputs += [] if length else [{}]
        data = data[16 + length :]
    return inputs[:-1]


class SavedData:
    """For an ExtractionCase whose `python` has PyTorch."""

    def saving(self, *words, flags=("--save-data",)):
        done = self.cudnncheck("run", "--verify-all", "--save", "saved", *flags, "--", self.python, "-m", *words)
        self.assertNotIn("Traceback", done.stderr)
        return done, sorted((self.folder / "saved").glob("*.cpp"))

    def built_from(self, source):
        self.compile(source, "-o", source.with_suffix(""), *LIBRARIES, f"-Wl,-rpath,{FOLDERS}")
        (self.folder / "libcudnn_meddling.so.9").unlink(missing_ok=True)
        (self.folder / "libcudnn_meddling.so.9").symlink_to(LIBRARIES[0])
        return lambda *words: self.plain(source.with_suffix(""), *words, LD_LIBRARY_PATH=self.folder)

    def test_saved_data_is_cut_down_to_what_one_element_depends_on(self):
        done, (source,) = self.saving("computations.scenarios", "idle_pointwise_convolution")
        self.assertIn("holds the part of your data on which one wrong element depends", done.stderr)
        n, k, h, w = map(int, re.search(r"Element \[(\d+), (\d+), (\d+), (\d+)\]", done.stderr).groups())
        tensors = json.loads(done.stdout)
        self.assertCountEqual(
            floats_in(source.with_suffix(".data")),
            [
                {((n * 64 + c) * 16 + h) * 16 + w: tensors["x"][n][c][h][w] for c in range(64)},
                {k * 64 + c: tensors["w"][k][c][0][0] for c in range(64)},
            ],
        )
        again = self.built_from(source)(source.with_suffix(".data"))
        self.assertEqual(again.returncode, 0 if has_gpu() else 1, again.stdout)
        self.assertIn(f"Element [{n}][{k}][{h}][{w}] is ", again.stdout)

    def test_saved_data_has_an_overwritten_input_as_it_was(self):
        done, sources = self.saving("computations.scenarios", "spoiled_in_place")
        self.assertEqual((done.stderr.count("holds the call's inputs"), len(sources)), (4, 4))
        for source in sources:
            again = self.built_from(source)(source.with_suffix(".data"))
            self.assertRegex(again.stdout, r"is ([\d.]+)\. It should be \1, within .*: right\.")

    def test_a_saved_program_refuses_missing_or_damaged_data(self):
        _, (source,) = self.saving("computations.scenarios", "idle_pointwise_convolution")
        program, data = self.built_from(source), source.with_suffix(".data")
        data.write_bytes(data.read_bytes()[:-20])
        for again, complaint in ((program(), "Give the path"), (program(data), "cut short")):
            self.assertEqual(again.returncode, 2)
            self.assertIn(complaint, again.stderr)

    def test_the_saved_programs_of_the_families_compile(self):
        done, sources = self.saving("computations.trials", "all", "wrong_head", "2")
        reasons = re.findall("Its data is not, because (.*)", done.stderr)
        self.assertEqual(len(sources) + len(reasons), done.stderr.count("error: wrong-result"))
        self.assertGreaterEqual(len(sources), 19 if has_gpu() else 20, reasons)
        self.compile(sources[0], *sources[1:], "-fsyntax-only")

    def test_no_data_is_saved_unless_that_is_asked_for(self):
        self.saving("computations.scenarios", "idle_pointwise_convolution", flags=())
        (trace,) = (self.folder / "saved").iterdir()
        self.assertIn("only the option save_data keeps", self.cudnncheck("extract", trace).stderr)

    def test_a_later_run_says_why_its_data_is_not_saved(self):
        done, sources = self.saving("computations.scenarios", "spoiled_in_the_second_run")
        self.assertEqual(sources, [])
        self.assertIn("Its data is not, because that is done only in the first run", done.stderr)

    def test_saving_data_needs_a_folder(self):
        done = self.cudnncheck("run", "--save-data", "--", "true")
        self.assertEqual(done.returncode, 2)
        self.assertIn("save_data needs the option save", done.stderr)
