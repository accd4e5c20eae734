"""Benchmarks. Each prints ratios that it measured in one run."""
