"""Extracting, building and running the program for a finding."""

import os
import shutil
from pathlib import Path

from support.harness import CUDNN, RECORDINGS, Case, recording, unpacked

RUNTIME, BLAS = Path(os.environ["CUDA_RUNTIME_LIBRARY"]), Path(os.environ["CUBLAS_LIBRARY"])
INCLUDES = [f"-I{path}" for path in (os.environ["CUDNN_INCLUDE_DIR"], *os.environ["CUDA_INCLUDE_DIRS"].split(":"))]

NEED_TENSORS_DATA_OR_TIMES = ("pytorch", "verify", "profile")


def faulty_recordings():
    traces = [trace for trace in RECORDINGS.glob("*/*.trace*") if not trace.name.startswith("clean")]
    traces = [trace for trace in traces if trace.parent.name not in NEED_TENSORS_DATA_OR_TIMES]
    traces = [trace for trace in traces if trace.parent.name != "frameworks" or "short_tensor" in trace.name]
    return sorted([*traces, *recording("").parent.glob("*.faulty.trace")])


class ExtractionCase(Case):
    def extract(self, trace, number=1):
        """The finished command, the finding, and the path of the program."""
        folder = self.folder / f"{trace.parent.name}.{trace.name}.{number}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        trace = unpacked(trace, folder)
        finding = self.replayed(trace, report=folder / "original.json")["findings"][number - 1]
        return (
            self.cudnncheck("extract", trace, "--finding", str(number), "-o", folder / "repro.cpp"),
            finding,
            folder / "repro.cpp",
        )

    def compile(self, source, *flags):
        strict = ("-std=c++14", "-Wall", "-Werror", "-Wno-deprecated-declarations")
        done = self.plain(os.environ["CXX"], *strict, *INCLUDES, source, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)

    def build_and_check(self, source):
        """What the program printed, and the report on it."""
        program, text = source.with_suffix(""), source.read_text()
        libraries = [CUDNN, RUNTIME, *([BLAS, f"-Wl,-rpath,{BLAS.parent}"] if "-lcublas" in text else [])]
        self.compile(
            source, "-g", "-pthread", "-o", program, *libraries, f"-Wl,-rpath,{Path(CUDNN).parent}:{RUNTIME.parent}"
        )
        report = source.with_name("again.json")
        done = self.cudnncheck("run", *(["--deep"] if "--deep" in text else []), "--json", report, program)
        return done.stdout, self.read_report(report)

    def assert_shows_the_same(self, finding, source):
        printed, report = self.build_and_check(source)
        if finding["rule"] == "no-plan-found" and not finding["confirmed"]:
            # The recording holds no search, and a search also blames the other tensors that its fix changes.
            for again in report["findings"]:
                if again["rule"] == finding["rule"]:
                    again["arguments"] = [name for name in again["arguments"] if name in finding["arguments"]]
        keys = ("rule", "function", "arguments")
        self.assertIn(
            [finding[key] for key in keys], [[again[key] for key in keys] for again in report["findings"]], printed
        )
        if "In the recording, this returned " in (text := source.read_text()):
            status = text.split("In the recording, this returned ")[1].split(".")[0]
            # Whether a kernel's fault shows within its own call is a matter of timing.
            self.assertRegex(printed, r"\w+: CUDNN_STATUS_" if "EXECUTION_FAILED" in status else rf"\w+: {status}\n")
