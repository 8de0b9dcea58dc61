"""`cudnncheck rnn-layout`. tests/gpu/test_rnn_layout.py holds its numbers against cuDNN's."""

from support.harness import Case

LSTM = ("rnn-layout", "--cell", "lstm", "--input", "8", "--hidden", "16")


class RnnLayout(Case):
    def test_the_table_and_the_formula(self):
        text = self.cudnncheck(*LSTM, "--layers", "2").stdout
        self.assertIn("4 * 16 * (8 + 16 + 2) + 4 * 16 * (16 + 16 + 2) = 3840\nBytes: 15360\n", text)
        self.assertRegex(text, r"\n +512 +512 +0 +input matrix +forget +\[16, 8\] +0 +1\n")
        self.assertEqual(text.count(" bias "), 16)

    def test_the_formula_adds_up_to_the_pieces(self):
        flags = ("--layers", "3", "--bidirectional", "--projection", "4", "--bias", "input", "--type", "half")
        self.cudnncheck(*LSTM, *flags, "--json", "map.json")
        (weights,) = self.read_report("map.json")["rnn_weights"]
        self.assertEqual(eval(weights["formula"].split(":")[1]), weights["elements"])
        self.assertEqual(sum(piece["bytes"] for piece in weights["pieces"]), 2 * weights["elements"])

    def test_case_spaces_and_leading_zeros_make_no_difference(self):
        typed = self.cudnncheck("rnn-layout", "--cell", " LSTM", "--input", "08 ", "--hidden=016")
        self.assertEqual(typed.stdout, self.cudnncheck(*LSTM).stdout)

    def test_what_cudnn_would_refuse_is_refused_by_name(self):
        for flags, words in (
            (("--layers", "0"), "--layers must be a number from 1 to 1000"),
            (("--layers", "1e9"), "--layers must be a number"),
            (("--bias", "both"), "--bias must be one of"),
            (("--projection", "17"), "--projection cannot be larger"),
            (("--skip-input",), "--skip-input needs"),
            (("--layer", "2"), "did you mean '--layers'"),
        ):
            with self.subTest(flags):
                done = self.cudnncheck(*LSTM, *flags)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(words, done.stderr)
