"""What this machine offers."""

import os
import platform

from soundfold import __version__

LIBRARIES = (
    "av", "h5py", "keras", "numpy", "onnxruntime", "scikit-learn", "soundfile", "soxr",
    "tensorflow", "tensorflow-cpu",
)  # fmt: skip


def usable_cores() -> int:
    """A scheduler may grant fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_mb() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20


def versions() -> dict[str, str]:
    from importlib.metadata import distributions

    installed = {name: package.version for name in LIBRARIES for package in distributions(name=name)}
    return {"soundfold": __version__, "python": platform.python_version(), **installed}
