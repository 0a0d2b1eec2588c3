"""Runs real commands, so it needs hyperfine and GNU time."""

import os
import tempfile
import unittest
from pathlib import Path

from .. import digest
from ..job import MIB, Contender, Job, nothing
from ..measure import measure
from ..results import OURS
from ..system import BenchError
from ..workspace import Workspace


def wrong():
    raise BenchError("differs")


class Measure(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.space = Workspace(self.root / "cache", self.root / "tmpfs", self.root / "bin")
        self.space.open()

    def measure(self, *contenders):
        return measure(self.space, Job("job", contenders), budget=0, ours_only=False)

    def test_three_rotating_rounds_follow_a_warm_up(self):
        order = []
        samples = self.measure(
            Contender(OURS, ["true"], nothing, prepare=lambda: order.append("a")),
            Contender(OURS, ["true"], nothing, prepare=lambda: order.append("b")),
        )
        self.assertEqual("".join(order), "ab" + "ab" + "ba" + "ab")
        self.assertEqual([len(s.seconds) for s in samples], [3, 3])

    def test_the_peak_is_not_inherited(self):
        ballast = b"x" * (64 * MIB)
        [samples] = self.measure(Contender(OURS, ["true"], nothing))
        self.assertLess(max(samples.peak_bytes), len(ballast) / 8)

    def test_a_peers_problem_is_recorded(self):
        samples = self.measure(
            Contender("fails", ["false"], nothing),
            Contender("lies", ["true"], wrong),
            Contender("hangs", ["sleep", "60"], nothing, timeout=0.2),
        )
        problems = ["failed with status 1", "wrong output", "stopped after 0.2 s"]
        self.assertEqual([(s.problem, s.seconds) for s in samples], [(p, []) for p in problems])

    def test_our_problem_is_an_error(self):
        for contender in Contender(OURS, ["false"], nothing), Contender(OURS, ["true"], wrong):
            self.assertRaises(BenchError, self.measure, contender)

    def test_a_tree_digest_sees_content_and_attributes(self):
        file = self.space.output / "file"
        file.parent.mkdir()

        def digests(content, mode):
            file.write_text(content)
            file.chmod(mode)
            os.utime(file, (0, 0))
            return [digest.of_tree(file.parent, d) for d in ("files", "content", "attributes")]

        base = digests("a", 0o644)
        for other, same in [(("a", 0o644), 3), (("a", 0o600), 2), (("b", 0o644), 0)]:
            self.assertEqual(len(set(base) & set(digests(*other))), len(set(base[:same])))
