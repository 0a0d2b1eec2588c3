import unittest

from .. import stats
from ..goals import judge
from ..job import MIB
from ..results import OURS, Goal, Samples
from .samples import row, timed


class Statistics(unittest.TestCase):
    def test_percentiles_interpolate(self):
        for percent, expected in [(5, 1.2), (50, 3), (95, 8.8), (100, 10)]:
            self.assertAlmostEqual(stats.percentile([10, 1, 3, 2, 4], percent), expected)
        self.assertEqual(stats.percentile([1, 2], 50), 1.5)
        self.assertEqual(stats.percentile([7], 95), 7)

    def test_figures_have_three_digits(self):
        written = [stats.duration(s) for s in (0.00123449, 0.09996, 0.9996, 21.04, 1234)]
        self.assertEqual(written, ["1.23 ms", "100 ms", "1.00 s", "21.0 s", "1,230 s"])


class Goals(unittest.TestCase):
    def assert_verdict(self, result, goal, measured, met):
        verdict = judge(result, goal)
        self.assertEqual((verdict.measured, verdict.met), (measured, met))

    def test_speedup_is_over_the_fastest_peer_unless_one_is_named(self):
        result = row(timed(OURS, 1, 2, 9), timed("slow", 8), timed("fast", 3))
        self.assert_verdict(result, Goal("speedup", 2), "1.50x", False)
        self.assert_verdict(result, Goal("speedup", 4, against="slow"), "4.00x", True)

    def test_a_broken_peer_gives_no_ratio(self):
        result = row(timed(OURS, 1), Samples("peer", problem="wrong output"))
        self.assertIsNone(judge(result, Goal("speedup", 1)).met)

    def test_a_stopped_peer_gives_a_lower_bound(self):
        result = row(timed(OURS, 2), Samples("peer", problem="stopped", stopped_after=20))
        self.assert_verdict(result, Goal("speedup", 5), "over 10.0x", True)
        self.assert_verdict(result, Goal("speedup", 50), "over 10.0x", None)

    def test_memory_is_the_highest_peak(self):
        result = row(Samples(OURS, seconds=[1, 1], peak_bytes=[MIB, 50 * MIB]))
        self.assert_verdict(result, Goal("peak", 48 * MIB), "50.0 MiB", False)
        self.assert_verdict(result, Goal("peak-per-entry", 50, amount=MIB), "50.0 bytes", True)

    def test_times_and_rates(self):
        result = row(timed(OURS, 2))
        self.assert_verdict(result, Goal("seconds", 2), "2.00 s", False)
        self.assert_verdict(result, Goal("byte-rate", 1e9, amount=3 * 10**9), "1.50 GB/s", True)
        slow = Goal("entry-rate", 1e6, amount=10**6)
        self.assert_verdict(result, slow, "0.500 million entries/s", False)

    def test_sizes(self):
        result = row(timed(OURS, 1, image_bytes=1010), timed("peer", 1, image_bytes=1000))
        self.assert_verdict(result, Goal("size", 0.01, against="peer"), "+1.00%", True)
        self.assert_verdict(result, Goal("image-growth", 0.005, amount=1000), "+1.00%", False)

    def test_a_negative_size_goal_asks_for_a_smaller_image(self):
        for size, measured, met in [(990, "-1.00%", False), (979, "-2.10%", True)]:
            result = row(timed(OURS, 1, image_bytes=size), timed("peer", 1, image_bytes=1000))
            self.assert_verdict(result, Goal("size", -0.02, against="peer"), measured, met)

    def test_temporary_space_is_held_to_the_image(self):
        result = row(timed(OURS, 1, image_bytes=100, temporary_bytes=150))
        self.assert_verdict(result, Goal("temporary", 1), "1.50x", False)

    def test_overhead(self):
        result = row(timed(OURS, 1.1), timed(OURS, 1, variant="bare"))
        self.assert_verdict(result, Goal("overhead", 0.05, against="bare"), "+10.00%", False)
