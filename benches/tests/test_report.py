import contextlib
import io
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from .. import results
from ..cli import main
from ..report import CHART, MARKDOWN, RESULTS
from ..results import OURS, Goal, Samples
from .samples import row, timed


class Report(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.errors = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        broken = Samples("broken", problem="wrong output")
        self.store(row(timed(OURS, 2), timed("peer", 1), broken, goals=[Goal("speedup", 1.5)]))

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
        results.save(self.root / RESULTS, row(timed(OURS, 3), timed("peer", 1)))
        self.assertEqual(self.check(), 1)

    def test_check_fails_on_damaged_samples_and_on_none(self):
        path = self.root / RESULTS / "extract.json"
        path.write_text("[{}]")
        self.assertEqual(self.check(), 1)
        self.assertIn("extract.json", self.errors.getvalue())
        path.unlink()
        self.assertEqual(self.check(), 1)

    def test_losses_and_broken_peers_are_shown(self):
        page = (self.root / MARKDOWN).read_text()
        for text in (
            "0.500x (slower)",
            "**missed**",
            "| broken | wrong output |",
            "0 met, 1 missed",
        ):
            self.assertIn(text, page)

    def test_saving_replaces_one_row(self):
        self.store(row(timed(OURS, 5), name="extract/other"))
        self.store(row(timed(OURS, 7)))
        stored = {r.name: r.samples[0].seconds for r in results.load(self.root / RESULTS)}
        self.assertEqual(stored, {"extract/example": [7], "extract/other": [5]})

    def test_a_file_name_stays_text(self):
        self.store(row(timed(OURS, 1), timed("peer", 2), name="firmware/x", title="<b>&|\n\x01"))
        texts = [element.text for element in ElementTree.parse(self.root / CHART).iter()]
        self.assertIn(r"<b>&|\n\x01", texts)
        self.assertIn(r"| \<b\>\&\|\\n\\x01 |", (self.root / MARKDOWN).read_text())
