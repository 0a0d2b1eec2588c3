"""Measures our tools beside their peers and writes BENCHMARKS.md. See README.md."""
