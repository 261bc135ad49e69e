"""Share a batch of independent points among threads, so that their number changes no result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from emrilab.validation import whole_number

_FEWEST = 8  # points that are worth waking a thread for


def thread_count(threads: int | None) -> int:
    """By default what Snakemake or a scheduler allows through OMP_NUM_THREADS, or else every core."""
    if threads is not None:
        return whole_number("threads", threads, 1, 1024)
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal() and int(allowed):
        return int(allowed)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(workers: int, _process: int) -> ThreadPoolExecutor:  # a forked process needs threads of its own
    return ThreadPoolExecutor(workers)


def share(work: Callable[[slice], object], count: int, threads: int) -> None:
    """Call `work` on consecutive parts of range(count), one for each thread."""
    parts = max(min(threads, count // _FEWEST), 1)
    mine, *others = (slice(count * i // parts, count * (i + 1) // parts) for i in range(parts))
    running = [_pool(threads - 1, os.getpid()).submit(work, part) for part in others]
    work(mine)
    for job in running:
        job.result()
