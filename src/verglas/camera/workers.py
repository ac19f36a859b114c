"""Working on several frames at once, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_WORKERS = 8


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like ``map``, on as many threads as NumPy would use, so that ``OMP_NUM_THREADS`` holds here too."""
    allowed = (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    workers = min(_MOST_WORKERS, *allowed, os.cpu_count() or 1)
    pending: deque[Future[Result]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(workers) as executor:
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
