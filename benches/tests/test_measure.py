"""Runs real commands, so it needs hyperfine and GNU time."""

import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from .. import digest, temporary_space
from ..job import MIB, Contender, Job, nothing
from ..measure import measure
from ..results import OURS
from ..system import BenchError, run
from ..timing import Run
from ..tools import name_of_checkout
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

    def test_five_rotating_rounds_follow_a_warm_up(self):
        order = []
        samples = self.measure(
            Contender(OURS, ["true"], nothing, prepare=lambda: order.append("a")),
            Contender(OURS, ["true"], nothing, prepare=lambda: order.append("b")),
        )
        self.assertEqual("".join(order), "ab" + "ab" + "ba" + "ab" + "ba" + "ab")
        self.assertEqual([len(s.seconds) for s in samples], [5, 5])

    def test_only_a_command_of_ten_seconds_runs_once(self):
        def takes(command, *_):
            return Run(float(command[0]), MIB, 0, "")

        with mock.patch("benches.measure.time_once", takes):
            samples = self.measure(*(Contender("peer", [it], nothing) for it in ("9.9", "10")))
        self.assertEqual([s.seconds for s in samples], [[9.9] * 5, [10]])

    def test_temporary_space_counts_nameless_files_but_not_the_output(self):
        script = """import sys, tempfile, time
with tempfile.TemporaryFile() as scratch, open(sys.argv[1], "wb") as out:
    content = sys.stdin.buffer.read()
    scratch.write(content), out.write(content * 3), time.sleep(1)"""
        piped, out = self.root / "piped", self.space.output
        piped.write_bytes(os.urandom(MIB))
        peak = temporary_space.peak_bytes([sys.executable, "-c", script, out], piped, out)
        self.assertAlmostEqual(peak / MIB, 1, delta=0.3)

    def test_a_build_is_named_by_its_sources_alone(self):
        def name_after(path, text, commit):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
            if commit:
                run("git", "add", path, cwd=self.root)
                author = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
                run("git", *author, "commit", "-m", text, cwd=self.root)
            return name_of_checkout(self.root)

        run("git", "init", self.root)
        first = name_after("backhand/src/a/b.rs", "1", commit=True)
        self.assertEqual(name_after("benches/results/a.json", "1", commit=True), first)
        later = [name_after("backhand/src/a/b.rs", it, commit=it == "4") for it in "234"]
        self.assertEqual(len({first, *later}), 4)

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
