"""Where PyTorch computes."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from mines_env.plumbing.checks import InputError


def check_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"device {name!r} is not available ({reason}); 'cpu' always is") from None
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@functools.cache
def keep_heap_warm() -> None:
    """Free one large block. glibc then stops returning smaller ones to the system, and faulting them in again."""
    np.empty(30 * 2**20, np.uint8)
