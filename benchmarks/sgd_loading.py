"""Time to prepare every split of Schema-Guided Dialogue with an empty cache.

Usage: sgd_loading.py [DATA_DIR]
"""

import sys
import tempfile
import time

import datasets

import manyturn  # noqa: F401

datasets.disable_progress_bars()
with tempfile.TemporaryDirectory() as cache:
    started, started_cpu = time.perf_counter(), time.process_time()
    rows = datasets.load_dataset("sgd", data_dir=next(iter(sys.argv[1:]), None), cache_dir=cache).num_rows
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - started_cpu
    print(f"{rows} in {seconds:.1f} s, {cpu_seconds:.1f} s of them on the CPU")
