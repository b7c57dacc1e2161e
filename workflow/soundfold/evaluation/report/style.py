"""One look for all figures."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

# The first six are Okabe and Ito's, which people with colour blindness can tell apart.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#7F3C8D",
    "#8C6D31",
    "#111827",
    "#9CA000",
    "#E11D48",
    "#94A3B8",
)
GREY = "#6B7280"
LONGEST_LABEL = 28
# No dates, so that the same results give the same bytes.
METADATA = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a label such as $x^2$ stays text
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "svg.hashsalt": "soundfold",
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def colour(index: int) -> str:
    """The colour of a system or class, by its position."""
    return COLOURS[index % len(COLOURS)]


def short(label: str, longest: int = LONGEST_LABEL) -> str:
    """A long label without its middle."""
    return label if len(label) <= longest else f"{label[: longest // 2 - 1]}…{label[-longest // 2 :]}"


def save(figure: Figure, stem: Path, formats: Iterable[str], *, dpi: int = 200) -> None:
    """Write a figure in each of `formats`."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix in formats:
        figure.savefig(f"{stem}.{suffix}", dpi=dpi, metadata=METADATA[suffix])
