"""The ways in which a program reaches the real cuDNN."""

from support.harness import CUDNN, PRELOAD, Case, built, python, rules


class Loading(Case):
    def assert_seen_and_unchanged(self, command, calls, file):
        done, report = self.checked(*command)
        self.assertEqual(done.stdout, self.plain(*command).stdout)
        self.assertIn("status 2000", done.stdout)
        self.assertEqual((report["summary"]["calls"], rules(report)), (calls, ["invalid-value"]))
        self.assertTrue(report["findings"][0]["stack"][0]["file"].endswith(file))

    def test_linked(self):
        self.assert_seen_and_unchanged((built("linked"), "mistake"), 3, "describe_batch.h")

    def test_from_a_local_plugin_that_can_still_be_unloaded(self):
        self.assert_seen_and_unchanged((built("loader"), "plugin", built("libplugin.so")), 2, "plugin.cpp")

    def test_by_dlsym(self):
        self.assert_seen_and_unchanged((built("loader"), "dlsym", CUDNN), 2, "loader.cpp")

    def test_dlsym_finds_and_misses_what_it_would_without_us(self):
        for library in (CUDNN, built("libfuture_cudnn.so"), "libm.so.6"):
            with self.subTest(library):
                command = (built("loader"), "look-up", library, "cudnnGetVersion", "cudnnCreate", "cudnnAddOne", "puts")
                done = self.preloaded(*command)
                self.assertEqual((done.returncode, done.stdout, done.stderr), (0, self.plain(*command).stdout, ""))

    def test_a_global_cudnn_is_seen_through_the_default_handle(self):
        source = "c.CDLL(os.environ['CUDNN_LIBRARY'], c.RTLD_GLOBAL); c.CDLL(None).cudnnGetVersion()"
        self.assertEqual(self.checked(*python(source))[1]["summary"]["calls"], 1)

    def test_two_libraries_keep_their_own_functions_and_a_newer_one_passes_through(self):
        source = f"future = c.CDLL({str(built('libfuture_cudnn.so'))!r})\n"
        source += "print(future.cudnnAddOne(1), future.cudnnGetVersion(), cudnn.library.cudnnGetVersion())"
        done = self.preloaded(*python(source))
        self.assertEqual(done.stdout, self.plain(*python(source)).stdout)
        self.assertRegex(done.stderr, "cuDNN 9.99.0 has 1 function that cudnncheck does not know.*cudnnAddOne")
        self.assertIn("cuDNN 9.99.0 is newer than", done.stderr)
        self.assertIn("in 2 calls", done.stderr)

    def test_beside_another_preload_in_either_order(self):
        other = built("libother_preload.so")
        for order in (f"{PRELOAD}:{other}", f"{other}:{PRELOAD}"):
            with self.subTest(order):
                done = self.preloaded(built("linked"), "clean", LD_PRELOAD=order)
                self.assertEqual((done.returncode, done.stdout), (0, "through the other preload\n"))
                self.assertIn("0 errors, 0 warnings in 3 calls", done.stderr)
