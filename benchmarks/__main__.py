"""Runs the named benchmarks, or all of them (``make bench``). Exits with 1 if any target is missed."""

import sys
from importlib import import_module

from benchmarks import measuring

ALL = ("ledger", "cold_start", "sessions", "scale", "merge_queue", "proof", "gate", "board", "machines", "crowd")
ALL += ("request_sizes",)

for name in sys.argv[1:] or ALL:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n== {name}", flush=True)
    benchmark.main()
sys.exit(bool(measuring.MISSED))
