import contextlib
import io
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from .. import results
from ..cli import main
from ..job import Row
from ..report import CHART, MARKDOWN, RESULTS
from ..results import OURS, Goal, Samples
from ..runner import not_yet_stored
from ..tools import SQUASHFS_TOOLS
from .samples import row, steady, timed


class Report(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.errors = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        broken = Samples("broken", problem="wrong output")
        self.store(row(steady(OURS, 2), steady("peer", 1), broken, goals=[Goal("speedup", 1.5)]))

    def store(self, result):
        results.save(self.root / RESULTS, result)
        self.assertEqual(main(["--report"], self.root), 0)

    def check(self):
        return main(["--check"], self.root)

    def test_a_fresh_report_passes(self):
        self.assertEqual(self.check(), 0)

    def test_check_names_an_edited_or_missing_file(self):
        (self.root / MARKDOWN).write_text(
            (self.root / MARKDOWN).read_text().replace("2.00", "0.20")
        )
        (self.root / CHART).unlink()
        self.assertEqual(self.check(), 1)
        self.assertIn(f"{MARKDOWN}, {CHART}", self.errors.getvalue())

    def test_check_fails_after_new_samples(self):
        results.save(self.root / RESULTS, row(steady(OURS, 3), steady("peer", 1)))
        self.assertEqual(self.check(), 1)

    def test_check_fails_on_damaged_samples_and_on_none(self):
        path = self.root / RESULTS / "extract.json"
        path.write_text("[{}]")
        self.assertEqual(self.check(), 1)
        self.assertIn("extract.json", self.errors.getvalue())
        path.unlink()
        self.assertEqual(self.check(), 1)

    def test_check_wants_five_runs_under_ten_seconds(self):
        for ours, peer, status in [(4 * [1], [10], 1), (5 * [1], 4 * [9], 1), (5 * [1], [10], 0)]:
            self.store(row(timed(OURS, *ours), timed("peer", *peer)))
            self.assertEqual(self.check(), status)
        self.assertIn("fewer than 5 runs: extract/example", self.errors.getvalue())

    def test_check_wants_one_known_build(self):
        self.store(row(steady(OURS, 1), build=""))
        self.assertEqual(self.check(), 1)
        self.store(row(steady(OURS, 1)))
        self.store(row(steady(OURS, 1), name="edit/other", build="def"))
        self.assertEqual(self.check(), 1)
        self.assertIn("abc, def", self.errors.getvalue())

    def test_a_job_has_one_line_with_losses_and_broken_peers(self):
        ours, theirs = steady(OURS, 1, image_bytes=98), timed(SQUASHFS_TOOLS, 20, image_bytes=100)
        self.store(row(ours, theirs, name="create/example"))
        page = (self.root / MARKDOWN).read_text()
        self.assertIn("| example | 2.00 s | 10.0 MiB | 0.500x | fails |", page)
        self.assertIn("| example | 1.00 s | 10.0 MiB | 20.0x † | -2.00% |", page)

    def test_goals_are_printed_on_request(self):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(main(["--goals"], self.root), 0)
        self.assertIn("MISSED: 1.5x as fast as the fastest peer (0.500x)", printed.getvalue())

    def test_resuming_passes_over_the_rows_of_this_build(self):
        self.store(row(steady(OURS, 1), name="edit/older", build="old"))
        rows = [Row(name, None) for name in ("extract/example", "edit/older", "edit/new")]
        self.assertEqual(not_yet_stored(rows, "abc", self.root / RESULTS), rows[1:])

    def test_rows_that_a_full_run_lacks_are_dropped(self):
        for name in "extract/first", "extract/gone", "edit/gone":
            self.store(row(steady(OURS, 1), name=name))
        kept = ["extract/first", "extract/example"]
        results.keep_only(self.root / RESULTS, kept)
        self.assertEqual([it.name for it in results.load(self.root / RESULTS)], kept)

    def test_saving_replaces_one_row(self):
        self.store(row(steady(OURS, 5), name="extract/other"))
        self.store(row(steady(OURS, 7)))
        stored = {r.name: r.samples[0].seconds[0] for r in results.load(self.root / RESULTS)}
        self.assertEqual(stored, {"extract/example": 7, "extract/other": 5})

    def test_a_file_name_stays_text(self):
        self.store(row(steady(OURS, 1), steady("peer", 2), name="firmware/x", title="<b>&|\n\x01"))
        texts = [element.text for element in ElementTree.parse(self.root / CHART).iter()]
        self.assertIn(r"<b>&|\n\x01", texts)
        self.assertIn(r"| \<b\>\&\|\\n\\x01 |", (self.root / MARKDOWN).read_text())
