"""Runs kernels on several threads.

Work is cut into pieces by its size alone, and partial results are added in the pieces' order,
so no result depends on the number of threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")

_MAX_PIECES = 64
# Elements that a piece must touch to outweigh handing it to a thread.
_PIECE_COST = 250_000


def thread_count() -> int:
    """SURVCPM_THREADS, or the processors that this process may use, up to 8."""
    setting = os.environ.get("SURVCPM_THREADS", "").strip()
    if setting:
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"SURVCPM_THREADS is {setting!r}: set it to a whole number from 1 up.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), 8)
    return min(os.cpu_count() or 1, 8)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_PIECES, thread_name_prefix="survcpm")


if hasattr(os, "register_at_fork"):
    # A forked child has the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def gram_cost(p: int) -> int:
    """A row's cost in a sum of p × p products. Capped, since each piece holds a sum of its own."""
    return min(p * (p + 16) // 64, _PIECE_COST // (2 * p + 1))


def in_pieces(task: Callable[[int, int], Result], size: int, cost: int) -> list[Result]:
    """Call task(start, stop) over range(size), where each item touches `cost` elements."""
    worthwhile = min(size * cost // _PIECE_COST, size, _MAX_PIECES)
    if worthwhile < 2:
        return [task(0, size)]
    count = size if size == worthwhile else 1 << (worthwhile.bit_length() - 1)
    waiting = list(reversed(range(count)))
    results: dict[int, Result] = {}

    def work() -> None:
        while True:
            try:
                piece = waiting.pop()
            except IndexError:
                return
            results[piece] = task(size * piece // count, size * (piece + 1) // count)

    helpers = [_pool().submit(work) for _ in range(min(thread_count(), count) - 1)]
    try:
        work()
    finally:
        waiting.clear()  # After Ctrl-C, the helpers stop at the end of their piece.
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[piece] for piece in range(count)]
