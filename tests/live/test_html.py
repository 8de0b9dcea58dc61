"""The HTML report, in a browser."""

import json
import re
import shutil
import tempfile
import unittest

from support.browser import Browser
from support.harness import RECORDINGS, Case, example, unpacked

SAMPLE = RECORDINGS / "convolution.faulty.trace"
OPEN_ALL = "document.querySelectorAll('details').forEach(d => d.open = true)"


def luminance(colour):
    shares = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return sum(weight * share**2.2 for weight, share in zip((0.2126, 0.7152, 0.0722), shares, strict=True))


@unittest.skipUnless(shutil.which("chromium"), "needs chromium")
class Page(Case):
    @classmethod
    def setUpClass(cls):
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = Browser(profile.name)
        cls.addClassCleanup(cls.browser.close)

    def show(self, *words, **view):
        done = self.cudnncheck(words[0], "--html", "r.html", *words[1:])
        self.assertIn(done.returncode, (0, 1, 3), done.stderr)
        self.browser.open(self.folder / "r.html", **view)
        self.assertEqual(len(self.browser.told("Network.requestWillBeSent")), 1)
        self.assertEqual(self.browser.told("Runtime.exceptionThrown") + self.browser.told("Log.entryAdded"), [])
        return self.browser

    def test_the_verdict_comes_first_and_a_finding_has_its_parts(self):
        page = self.show("repro", "--recorded", "convolution")
        self.assertRegex(page.value("document.body.innerText"), r"^cudnncheck\s+2 errors, 0 warnings")
        self.assertIn("allocate 32768 bytes", page.texts("#finding-1 .fix")[0])
        self.assertIn("cudnnConvolutionForward(", page.texts("#finding-1 .source mark")[0])
        self.assertIn("y is 24576 bytes short", page.texts("#finding-1 .bounds")[0])
        self.assertIn("cudnnConvolutionForward", page.texts("#configurations td + td")[0])
        self.assertIn("NVIDIA", page.texts("#environment")[0])

    def test_the_pictures_of_the_option_verify(self):
        page = self.show("report", unpacked(RECORDINGS / "verify/overflow_in_the_second_layer.trace.xz", self.folder))
        self.assertEqual(page.texts("#magnitudes td:nth-child(2)"), ["not finite", "4e+04"])
        self.assertEqual(len(page.texts("#magnitudes .course")), 2)
        page = self.show("report", unpacked(RECORDINGS / "verify/idle_engine.trace.xz", self.folder))
        self.assertEqual(len(page.texts("#finding-1 .spread .over")), 4)

    def test_a_profile_has_tables_that_sort_and_a_roofline(self):
        page = self.show("report", unpacked(RECORDINGS / "profile/half_in_nchw.trace.xz", self.folder), width=380)
        self.assertEqual(page.texts(".sortable b:not(:empty)")[0], "convolution")
        self.assertEqual(len(page.texts(".roofline circle")), 3)
        self.assertIn("Sequential.0", page.texts(".sortable td:first-child"))
        self.assertLessEqual(page.value("document.documentElement.scrollWidth"), 380)
        page.value("document.querySelectorAll('.sortable button')[2].focus()")
        for calls in (["400", "400", "300"], ["300", "400", "400"]):
            page.press("Enter")
            self.assertEqual(page.texts(".sortable td:nth-child(3)")[:3], calls)

    def test_a_comparison(self):
        (self.folder / "<i>.trace").write_bytes(SAMPLE.read_bytes())
        page = self.show("compare", RECORDINGS / "convolution.fixed.trace", "<i>.trace")
        self.assertRegex(page.texts("h1")[0], "^2 regressions")
        self.assertIn("After: <i>.trace", page.texts(".facts")[0])
        self.assertIn("y needs 32768 bytes", page.texts(".differences")[0])

    def test_each_kind_of_picture(self):
        page = self.show("repro", "--recorded", "output_shape", "lstm_weights", "graph_cached_plan")
        self.assertEqual(page.texts(".shapes mark"), ["8", "8"])
        self.assertEqual(len(page.texts("#finding-2 .weights .bar .over")), 4)
        self.assertEqual(page.texts("#finding-3 svg .blamed text"), ["uid 1"])
        self.assertIn("cudnnSetFilter4dDescriptor", page.texts("#finding-1 .calls")[0])
        self.assertIn("cudnnGetRNNWeightParams", page.texts("#finding-2 .calls")[0])

    def test_paths_symbols_and_sources_stay_text(self):
        hostile = "</script><img src=x onerror=\"document.title='owned'\">&amp;<!--"
        source = self.folder / "<b>\"'.cpp"
        source.write_text(f"{hostile}\n" * 30)
        text = SAMPLE.read_text().replace('"./examples/convolution.cpp"', json.dumps(str(source)))
        text = re.sub(r'"(main|convolution|libcudnn[.\w]*)"', lambda _: json.dumps(hostile), text)
        (self.folder / "t.trace").write_text(text)
        page = self.show("report", "t.trace")
        self.assertEqual((page.texts("img"), len(page.texts("script"))), ([], 1))
        self.assertRegex(page.value("document.title"), "^cudnncheck: 2 errors")
        for place in (".stack li", ".source mark", "#environment"):
            self.assertIn(hostile, page.texts(place)[0])
        self.assertEqual(page.value("document.querySelector('.stack li').title"), str(source))

    def test_a_trace_cannot_quote_a_file_that_is_no_source(self):
        (self.folder / "key").write_text("secret\n" * 30)
        (self.folder / "key.cpp").symlink_to("key")
        for name in ("key", "key.cpp"):
            (self.folder / "t.trace").write_text(SAMPLE.read_text().replace("./examples/convolution.cpp", name))
            self.assertEqual(self.show("report", "t.trace").texts(".source"), [])

    def test_searching_and_unfolding_by_keyboard(self):
        page = self.show("report", unpacked(RECORDINGS / "differential.trace.xz", self.folder))
        shown = "#configurations tbody tr:not([hidden])"
        self.assertEqual(len(page.texts(shown)), 50)
        page.value("document.querySelector('#finding-1').scrollIntoView(); location.hash = '#finding-1'")
        for _ in range(5):
            if page.value("document.activeElement.tagName") != "SUMMARY":
                page.press("Tab")
        page.press("Enter")
        self.assertEqual(len(page.texts("#finding-1 details[open]")), 1)
        page.value("document.getElementById('more').focus()")
        page.press("Enter")
        self.assertGreater(len(page.texts(shown)), 50)
        page.value("document.getElementById('search').focus()")
        page.ask("Input.insertText", text="POOLING half")
        self.assertTrue(page.texts(shown))
        self.assertTrue(all("Pooling" in row and "half" in row for row in page.texts(shown)))

    def test_a_narrow_screen_and_both_schemes(self):
        for scheme in ("light", "dark"):
            page = self.show("repro", "--recorded", width=340, scheme=scheme)
            page.value(OPEN_ALL)
            self.assertLessEqual(page.value("document.documentElement.scrollWidth"), 340)
            paper = luminance(page.value("getComputedStyle(document.body).backgroundColor"))
            self.assertEqual(paper > 0.5, scheme == "light")
            for selector in ("h1", "nav a", ".facts", ".message"):
                ink = luminance(page.value(f"getComputedStyle(document.querySelector('{selector}')).color"))
                self.assertGreater((max(ink, paper) + 0.05) / (min(ink, paper) + 0.05), 4.5, selector)

    def test_run_and_the_bare_preload_write_it_too(self):
        page = self.show("run", example("descriptors"), "faulty")
        cards = page.texts("article")
        self.assertIn("CUDNN_STATUS_BAD_PARAM", page.texts("#finding-2 .calls")[0])
        self.preloaded(example("descriptors"), "faulty", options="html=bare.html")
        page.open(self.folder / "bare.html")
        self.assertEqual(page.texts("article"), cards)
        self.assertEqual(self.show("run", "true").texts("h1"), ["Nothing was checked"])
