"""What this machine offers."""

import os
import platform
import re
from pathlib import Path

from soundfold import __version__

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LIBRARIES = (
    "av", "h5py", "keras", "numpy", "onnxruntime", "scikit-learn", "soundfile", "soxr",
    "tensorflow", "tensorflow-cpu",
)  # fmt: skip


def usable_cores() -> int:
    """A scheduler may grant fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_mb() -> int:
    """A container or a scheduler may grant less than the machine has."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for group in re.findall(r"^0::/(.*)", OWN_GROUPS.read_text() if OWN_GROUPS.exists() else "", re.MULTILINE):
        files = (GROUPS / folder / "memory.max" for folder in (Path(group), *Path(group).parents))
        limits += [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min(limits) // 2**20


def versions() -> dict[str, str]:
    from importlib.metadata import distributions

    installed = {name: package.version for name in LIBRARIES for package in distributions(name=name)}
    return {"soundfold": __version__, "python": platform.python_version(), **installed}
