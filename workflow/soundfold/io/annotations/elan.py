"""ELAN's .eaf files, and its tab-delimited export with a header or without."""

import re
import statistics
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, Mark, checked, chosen_tier, files_of
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Sheet, Table, heading_key
from soundfold.io.times import TimeReader, is_time

TIME_HEADING = re.compile(r"(begin time|end time|duration) - ", re.IGNORECASE)
FEWEST_MILLISECONDS = 30  # of a usual annotation. Fewer are more likely seconds, which a spreadsheet has rounded
Tiers = dict[str, list[Mark]]


def read_eaf(document: Element, path: Path, reading: Reading) -> Annotation:
    """Its signature is the root ANNOTATION_DOCUMENT."""
    media = sorted(document.iter("MEDIA_DESCRIPTOR"), key=lambda each: "audio" not in each.get("MIME_TYPE", ""))
    file = unquote(media[0].attrib["MEDIA_URL"]).rpartition("/")[2] if media else ""
    origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    slots = {each.get("TIME_SLOT_ID"): each.get("TIME_VALUE") for each in document.iter("TIME_SLOT")}
    by_id = {each.get("ANNOTATION_ID"): each for each in document.iterfind("TIER/ANNOTATION/*")}
    elements = {tier.attrib["TIER_ID"]: tier.findall("ANNOTATION/*") for tier in document.iter("TIER")}

    def mark_of(element: Element) -> Mark:
        place, timed = f"{path}, annotation {element.get('ANNOTATION_ID')}", element
        for _ in elements:  # one on a dependent tier has its parent's times
            timed = by_id[timed.get("ANNOTATION_REF")] if timed.tag == "REF_ANNOTATION" else timed
        times = [slots[timed.get(f"TIME_SLOT_REF{end}")] for end in (1, 2)]
        onset, offset = (float("nan") if time is None else (int(time) + origin) / 1000 for time in times)
        return Mark(place, file, onset, offset, (element.findtext("ANNOTATION_VALUE") or "").strip())

    form, marks = _of_one_tier({name: list(map(mark_of, own)) for name, own in elements.items()}, path, reading)
    return Annotation(f"ELAN file{form}", list(map(checked, marks)), {file: str(path)} if file else {})


def read_headed_export(sheet: Sheet, reading: Reading) -> Annotation | None:
    """With a column for each tier. Its signature is headings such as 'Begin Time - ss.msec'."""
    header = sheet.header(["begin time"], ["end time", "duration"])
    if not header or not any(map(TIME_HEADING.match, header.headings)):
        return None
    table = sheet.table(header)
    onset, file = table.find(["begin time"]), table.find(["file"])
    assert onset is not None
    marks = columns.marks_of(
        table,
        onset=onset,
        offset=table.find(["end time"]),
        duration=table.find(["duration"]),
        labels=table.values(None),
        files=None if file is None else list(map(_recording, table.values(file))),
    )
    tiers = {
        heading: [mark._replace(label=text) for mark, text in zip(marks, table.values(index), strict=True) if text]
        for index, heading in enumerate(table.headings)
        if heading and not TIME_HEADING.match(heading) and heading_key(heading) not in ("file", "filepath")
    }
    tiers = tiers if any(tiers.values()) else {next(iter(tiers), ""): marks}
    form, chosen = _of_one_tier(
        tiers, sheet.path, reading.model_copy(update={"tier": reading.tier or reading.label_column})
    )
    return Annotation(f"ELAN export{form}", chosen, files_of(marks))


def read_plain_export(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is rows of a tier, perhaps a participant, times in one form or several, and the annotation."""
    table = sheet.by_position([row for row in sheet.lines if not row[1][0].startswith("file:")])
    if len(table.headings) < 4 or not all(
        name and not is_time(name) and not is_audio(name) for name in table.values(0)
    ):
        return None
    first = 1 if all(map(is_time, table.values(1))) else 2
    file = next((index for index in table.others() if table.rows[0][1][index].lower().endswith(".eaf")), None)
    if not (layout := _layout(table, first, len(table.headings) if file is None else file)):
        return None
    offset, label = layout
    unit = "s" if any(_form(cell) for cell in table.values(first)) else reading.time_unit or "ms"
    files = None if file is None else list(map(_recording, table.values(file)))
    marks = columns.marks_of(table, onset=first, offset=offset, labels=table.values(label), files=files, unit=unit)
    usual = statistics.median(mark.offset - mark.onset for mark in marks)
    if unit == "ms" and not reading.time_unit and 1000 * usual < FEWEST_MILLISECONDS:
        raise InputError(f"{sheet.path}: its whole numbers may be s or ms. Say which in data.time_unit (--time-unit).")
    if label is not None and not reading.tier:
        columns.check_labels(table, label, *range(label))
    tiers: Tiers = defaultdict(list)
    for name, mark in zip(table.values(0), marks, strict=True):
        tiers[name].append(mark)
    form, chosen = _of_one_tier(tiers, sheet.path, reading)
    return Annotation(f"ELAN export{form}", chosen, files_of(marks))


def _layout(table: Table, first: int, stop: int) -> tuple[int, int | None] | None:
    """The columns of the offset and the label. Each time comes in the same forms, and a duration must add up."""
    cells, time = table.rows[0][1], TimeReader([])
    # Without a participant or a duration, the first cell could as well be a file's name.
    for label, parts in [(stop - 1, 3), (None, 3), *([(stop - 1, 2)] if first == 2 else [])]:
        times = cells[first : label or stop]
        forms, rest = divmod(len(times), parts)
        if not forms or rest or not all(map(is_time, times[::forms])):
            continue
        onset, offset, *duration = (time(cell, "time", table.places[0]) for cell in times[::forms])
        alike = forms == 1 or all(
            list(map(_form, times[index::forms])) == [_form(times[index])] * parts for index in range(forms)
        )
        if alike and all(abs(offset - onset - each) < 0.0021 for each in duration):
            return first + forms, label
    return None


def _form(time: str) -> str:
    return re.sub(r"\d", "", time)


def _recording(document: str) -> str:
    return re.sub(r"\.eaf$", "", document, flags=re.IGNORECASE)


def _of_one_tier(tiers: Tiers, path: Path, reading: Reading) -> tuple[str, list[Mark]]:
    """How the labels were found, and their marks. If no annotation has a text, each tier is a class."""
    filled = {str(number): name for number, name in enumerate(tiers, 1) if tiers[name] or reading.tier}
    if not reading.tier and not any(mark.label for own in tiers.values() for mark in own):
        return ", each tier a class", [mark._replace(label=name) for name, own in tiers.items() for mark in own]
    name = filled[chosen_tier(filled, reading.tier, path)]
    return f", tier '{name}'", tiers[name]
