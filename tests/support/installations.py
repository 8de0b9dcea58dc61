"""Copies of an installed cuDNN, made of links, with something wrong in them."""

from pathlib import Path

from support.harness import CUDNN, Case, serious

HOME = Path(CUDNN).parent


class InstallationCase(Case):
    def copy_without(self, part):
        """Returns where that part would be."""
        folder = self.folder / "cudnn"
        folder.mkdir()
        for library in HOME.glob("libcudnn*.so.9"):
            if library.name == "libcudnn.so.9":  # a copy, so that it looks for its parts here
                (folder / library.name).write_bytes(library.read_bytes())
            elif library.name != f"libcudnn_{part}.so.9":
                (folder / library.name).symlink_to(library)
        return folder / f"libcudnn_{part}.so.9"

    def doctor(self, **variables):
        done = self.cudnncheck("doctor", "--json", "report.json", **variables)
        return done, {finding["rule"]: finding for finding in serious(self.read_report())}
