"""A system's predictions in the DCASE2017 submission format."""

from pathlib import Path

from soundfold.files import write_text
from soundfold.formats.tables import read_own_table


def write_submission(product: Path, *, predictions: Path, with_times: bool, with_empty_files: bool) -> None:
    lines: list[tuple[str, ...]] = []
    for file, onset, offset, label, *_ in read_own_table(predictions):
        if label:
            lines.append((file, onset, offset, label) if with_times else (file, label))
        elif with_empty_files:
            lines.append((file,))
    write_text(product, "".join("\t".join(line) + "\n" for line in lines))
