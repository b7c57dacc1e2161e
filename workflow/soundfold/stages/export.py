"""Generated audio as an ordinary data folder, to listen to or to use elsewhere."""

from pathlib import Path

from soundfold.config.base import Kind
from soundfold.data.catalogue import Recording
from soundfold.files import atomic, link_or_copy
from soundfold.formats.tables import write_table
from soundfold.formats.textgrid import write_textgrid


def export_data(product: Path, *, recordings: list[Recording], kind: Kind) -> None:
    with atomic(product) as folder:
        for recording in recordings:
            path = folder / recording.name
            path.parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(recording.audio.path, path)
            if kind == "segments":
                write_textgrid(path.with_suffix(".TextGrid"), recording.events, seconds=recording.audio.seconds)
        files = (
            (each.name, each.label if kind == "clips" else "", each.group, each.fold, ";".join(each.classes or ()))
            for each in recordings
        )
        write_table(folder / "files.tsv", ("file", "label", "group", "fold", "classes"), files)
        if kind == "events":
            events = ((each.name, *event) for each in recordings for event in each.events or [("", "", "")])
            write_table(folder / "events.tsv", ("file", "onset", "offset", "label"), events)
