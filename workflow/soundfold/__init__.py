"""From labelled recordings to scores that can be trusted and a model that can be used."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from soundfold.inference.bundle import Bundle

__version__ = "0.1.0"


def load(folder: str | Path) -> "Bundle":
    """Open a model bundle, such as results/<task>/models/<system>."""
    from soundfold.inference.bundle import Bundle

    return Bundle(folder)
