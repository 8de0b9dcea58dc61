"""The installed tree and the packages, each from outside the checkout. scripts/test-wheel does the same for pip."""

import shutil

from support.harness import BUILD, TESTS, Case


class Install(Case):
    def succeed(self, *command):
        done = self.plain(*command)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def unpacked_package(self, generator, pattern):
        self.succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        (package,) = self.folder.glob(pattern)
        return package

    def test_the_installed_tree_can_be_moved(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        (self.folder / "first").rename(self.folder / "an other")
        (self.folder / "link").symlink_to("an other/bin/cudnncheck")
        self.succeed(TESTS / "check_installed", self.folder / "link")

    def test_the_tarball(self):
        self.succeed("tar", "xf", self.unpacked_package("TGZ", "*.tar.gz"))
        self.succeed(TESTS / "check_installed", *self.folder.glob("cudnncheck-*/bin/cudnncheck"))

    def test_the_debian_package(self):
        if not shutil.which("dpkg-deb"):
            self.skipTest("needs dpkg-deb")
        package = self.unpacked_package("DEB", "*.deb")
        self.assertRegex(self.succeed("dpkg-deb", "--field", package, "Depends"), r"^libc6 \(>= 2\.\d+\), libstdc")
        self.succeed("dpkg-deb", "--extract", package, "root")
        self.succeed(TESTS / "check_installed", self.folder / "root/usr/bin/cudnncheck")

    def test_every_command_has_help_with_examples(self):
        for command in ("run", "report", "extract", "compare", "repro", "doctor", "rules", "rnn-layout"):
            self.assertRegex(self.cudnncheck(command, "--help").stdout, rf"(?s)Examples:.*cudnncheck {command}")
