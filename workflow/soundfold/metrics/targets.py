"""Whether a precision or false-alarm rate that was asked for held on the held-out data."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from soundfold.config.system import Tuning
from soundfold.config.task import Scoring
from soundfold.errors import some
from soundfold.formats.tables import read_own_table


def missed_targets(tables: Path, targets: Mapping[str, Tuning | None], scoring: Scoring) -> Iterator[str]:
    """A sentence for each target that a system missed, from the folder of metric tables."""
    values: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for _, system, label, metric, value in read_own_table(tables / "metrics_by_class.tsv"):
        if targets.get(system) and value:
            values[system, metric][label] = float(value)
    for system, target in targets.items():
        if target and target.precision is not None:
            found = values[system, f"{scoring.headline}_detections"]
            own = values[system, f"{scoring.headline}_precision"].items()
            misses = [
                f"{label} ({f'{value:.2f}' if found[label] else 'nothing found'})"
                for label, value in own
                if value < target.precision
            ]
            yield from _sentence(system, f"a precision of {target.precision:g}", misses)
        if target and target.false_alarms_per_hour is not None:
            own = values[system, "false_alarms_per_hour"].items()
            misses = [f"{label} ({value:.3g})" for label, value in own if value > target.false_alarms_per_hour]
            yield from _sentence(system, f"{target.false_alarms_per_hour:g} false alarms an hour", misses)


def _sentence(system: str, target: str, misses: list[str]) -> Iterator[str]:
    if misses:
        yield (
            f"{system} missed the target of {target} on held-out data for {some(misses, 12)}. "
            "Label more of these classes, and of the sounds that are mistaken for them."
        )
