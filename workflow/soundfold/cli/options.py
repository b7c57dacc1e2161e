"""From options to the settings of their names. Those here are the ones that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from soundfold.core.errors import InputError

if TYPE_CHECKING:
    from soundfold.config.survey import Survey


def _column(what: str) -> Any:
    return typer.Option(help=f"The column of {what}: a heading, or a position from 1.")


Tier = Annotated[str | None, typer.Option(help="The tier of TextGrids and ELAN files: a name, or a position from 1.")]
FileColumn = Annotated[str | None, _column("audio files")]
OnsetColumn = Annotated[str | None, _column("onsets")]
OffsetColumn = Annotated[str | None, _column("offsets")]
DurationColumn = Annotated[str | None, _column("durations")]
LabelColumn = Annotated[str | None, _column("labels")]
GroupColumn = Annotated[str | None, _column("groups")]
FoldColumn = Annotated[str | None, _column("folds")]
TimeUnit = Annotated[str | None, typer.Option(help="s, ms, min, 100ns, or for samples their rate, such as 44100Hz.")]
Channel = Annotated[int | None, typer.Option(min=1, help="Only this channel, from 1.")]
LabelMap = Annotated[list[str] | None, typer.Option(help="OLD=NEW renames a label, and OLD= ignores it. Repeatable.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Files to pass over, such as '*.txt'. Repeatable.")]
MergeLabelFiles = Annotated[
    bool, typer.Option("--merge-label-files", help="Join several label files of one recording.")
]
TrustDetections = Annotated[bool, typer.Option("--trust-detections", help="Take a detector's output for the truth.")]
MinConfidence = Annotated[float | None, typer.Option(help="Leave out detections below this confidence.")]
Cores = Annotated[int | None, typer.Option(min=1, help="By default, all.")]
Verdicts = Annotated[
    list[Path] | None,
    typer.Option(help="A table of verdicts, or a folder of them, besides those in --out. Repeatable."),
]
TimeZone = Annotated[str | None, typer.Option(help="The zone to give times in, such as Europe/Paris or UTC+2.")]
ClockZone = Annotated[str | None, typer.Option(help="That of times which state none. By default, the same.")]
TimeFormat = Annotated[str | None, typer.Option(help="The time in the files' names, such as %d%m%y-%H%M.")]
SitePattern = Annotated[str | None, typer.Option(help="A regular expression that captures a file's site.")]
OccasionDays = Annotated[int, typer.Option(help="The days in one visit of a detection history.")]


def survey_settings(options: dict[str, Any]) -> Survey:
    """From the options of `predict` or `search`."""
    from soundfold.config.base import explained
    from soundfold.config.survey import Survey

    pairs = (each.rpartition("=") for each in options.get("threshold") or ())
    thresholds = {label: value.replace(",", ".") for label, _, value in pairs}
    given = options | {"threshold": thresholds.pop("", None), "thresholds": thresholds}
    with explained("options"):
        return Survey.model_validate({key: given[key] for key in Survey.model_fields if key in given})


def data_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that were given, and are settings under `data`."""
    from soundfold.config.task import Data

    unset: tuple[object, ...] = (None, False, (), [])
    given = {
        key: own for key, own in options.items() if key in Data.model_fields and key != "name" and own not in unset
    }
    if wrong := [pair for pair in given.get("label_map", ()) if "=" not in pair]:
        raise InputError(f"--label-map: expected OLD=NEW, or OLD= to ignore a label, not '{wrong[0]}'.")
    pairs = (pair.rpartition("=") for pair in given.pop("label_map", ()))
    return given | ({"label_map": renamed} if (renamed := {old: new or None for old, _, new in pairs}) else {})
