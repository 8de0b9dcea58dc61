"""Many processes with ranks, merged into one report."""

import json

from support.harness import Case, example, rules


class Ranks(Case):
    def launch(self, forms, variable="RANK", **more):
        for rank, form in enumerate(forms):
            self.preloaded(example("descriptors"), form, options="trace=traces", **{variable: rank}, **more)

    def test_each_launcher_gives_its_rank_and_the_odd_one_is_singled_out(self):
        for variable in ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"):
            with self.subTest(variable):
                self.launch(["fixed", "fixed", "faulty", "fixed"], variable)
                self.assertEqual(len(list(self.folder.glob("traces/*-rank2-*.trace"))), 1)
                text = self.cudnncheck("report", "traces").stdout
                self.assertIn("descriptor-never-set in cudnnGetConvolution2dForwardOutputDim on rank 2", text)
                self.assertRegex(text, r"Rank 2 \(on \S+\) differs from ranks 0-1, 3: it .*has descriptor-never-set")
                (self.folder / "traces").rename(self.folder / variable)

    def test_what_all_ranks_have_is_said_once(self):
        self.launch(["faulty"], WORLD_SIZE=64)
        (first,) = self.folder.glob("traces/*")
        header, rest = first.read_text().split("\n", 1)
        for rank in range(1, 64):
            other = json.loads(header) | {"rank": rank, "host": f"node{rank // 8}"}
            (self.folder / f"traces/{rank}.trace").write_text(json.dumps(other) + "\n" + rest)
        text = self.cudnncheck("report", "traces").stdout
        self.assertEqual(text.count("invalid-value in cudnnSetTensor4dDescriptor on ranks 0-63"), 1)
        self.assertNotIn("differ", text)
        (self.folder / "traces/9.trace").unlink()
        cut = self.folder / "traces/5.trace"
        cut.write_text(cut.read_text().rsplit('{"end"', 1)[0])
        report = self.replayed("traces")
        self.assertEqual(len(rules(report)), 2)
        odd, absent = report["summary"]["odd_ranks"]
        self.assertEqual(odd, "Rank 5 (on node0) differs from ranks 0-4, 6-8, 10-63: it did not reach its exit.")
        self.assertEqual(absent, "No call of rank 9 was seen.")

    def test_run_merges_the_ranks_that_it_starts(self):
        script = 'RANK=0 "$0" fixed; RANK=1 SLURM_PROCID=0 "$0" faulty; RANK=x "$0" fixed'
        done, report = self.checked("sh", "-c", script, example("descriptors"))
        self.assertEqual([finding["ranks"] for finding in report["findings"]], [[1], [1]])
        self.assertIn("(ranks 0-1; cuDNN", done.stderr)
