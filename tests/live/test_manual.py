"""The manual's links lead somewhere, and the commands in its `console` blocks print what they are shown to."""

import os
import re

from support.harness import BUILD, TESTS, Case

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    """Each with a pattern for its output, in which three dots stand for anything."""
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            yield command, "(?s:.*)".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))


class Manual(Case):
    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_commands_of_the_guides(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        (self.folder / "build").symlink_to(BUILD)
        guides = sorted(ROOT.glob("docs/guides/*.md"))
        self.assertEqual([guide.name for guide in guides if not any(commands(guide))], [])
        for command, pattern in (one for guide in guides for one in commands(guide)):
            with self.subTest(command):
                done = self.plain("sh", "-c", command, PATH=f"{BUILD}/bin:{os.environ['PATH']}")
                self.assertIn(done.returncode, (0, 1), done.stderr)
                self.assertRegex(done.stdout, "^" + pattern)
