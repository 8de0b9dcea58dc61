"""Runs one Python test file for CTest, which takes exit status 77 to mean that all of it was skipped."""

import sys
import unittest

module = sys.argv[1].removesuffix(".py").replace("/", ".")
result = unittest.main(module, argv=[module, "-v", *sys.argv[2:]], exit=False).result
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
