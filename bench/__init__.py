"""Benchmarks. Each prints ratios that it measured in one run."""

import os

# Made-up results must not reach a developer's own history or bucket.
for name in [name for name in os.environ if name.startswith("DQ_")]:
    if not name.startswith("DQ_TEST_"):
        del os.environ[name]
