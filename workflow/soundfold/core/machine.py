"""What this machine offers, and how this process uses its memory."""

import gc
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from soundfold import __version__

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")  # read on import
LIBRARIES = (
    "ai-edge-litert", "av", "h5py", "keras", "librosa", "numpy", "onnxruntime", "python-speech-features",
    "scikit-learn", "scipy", "soundfile", "soxr", "tensorflow", "tensorflow-cpu",
)  # fmt: skip


class Cost(NamedTuple):
    """What a piece of work takes on one core of a laptop. The memory is meant to hold; the time is a rough guess."""

    mem_mb: float
    seconds: float


def usable_cores() -> int:
    """The cores that this process may keep busy. A scheduler or a container may grant fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [text.split() for text in _limits("", "cpu.max")]
    quotas += map(list, zip(_limits("cpu", "cpu.cfs_quota_us"), _limits("cpu", "cpu.cfs_period_us"), strict=True))
    return min([cores, *(math.ceil(int(time) / int(period)) for time, period in quotas if time.isdigit())])


def memory_mb() -> int:
    """The memory that this process may use, in the machine and in its control groups."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *(int(text) for text in limits if text.isdigit())]) // 2**20


def _limits(controller: str, name: str) -> Iterator[str]:
    """The file `name` of our control group and of those above it. Version 1 has controllers; version 2 has ""."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            files = (GROUPS / controller / folder / name for folder in (own, *own.parents))
            yield from (file.read_text().strip() for file in files if file.exists())


def reuse_freed_memory() -> None:
    """Make glibc keep freed blocks for the next array, rather than map fresh pages for each. Streaming is then faster.

    It raises its threshold for mapping to the size of the largest block that has been freed.
    """
    bytes(30 * 2**20)


def configure_tensorflow() -> None:
    """Before Keras is imported, by us or by someone's own model. A seed's weights must not depend on the cores."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # else the first training takes all of a GPU's memory
    if platform.machine() == "x86_64":  # TensorFlow uses oneDNN on new processors only, though old ones gain too
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def versions() -> dict[str, str]:
    """Of Python, soundfold and the installed libraries that shape a model."""
    from importlib.metadata import distributions

    installed = {name: package.version for name in LIBRARIES for package in distributions(name=name)}
    return {"soundfold": __version__, "python": platform.python_version(), **installed}


@contextmanager
def gc_paused() -> Iterator[None]:
    """For large imports, plans and tables. The collector would walk their objects again and again, and free none."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.freeze()
            gc.enable()
