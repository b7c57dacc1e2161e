"""Each format is recognised and read, or refused with the setting that would help."""

import csv
import io
import json
import re

import pytest

from builders import catalogue, write_audio
from samples import EVENTS, FORMATS, RAVEN, TASK
from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import read_annotation
from soundfold.survey.outputs import Detector, write_labels

TABLES = {
    suffix: text for suffix, text in FORMATS.items() if suffix.endswith((".csv", ".txt")) and "studio" not in suffix
}


def read(path, text, encoding="utf-8", **settings):
    path.write_bytes(text.encode(encoding))
    return [mark[2:5] for mark in read_annotation(path, Reading(**settings)).marks]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_in_each_encoding_labels_its_recording(tmp_path, suffix, encoding):
    write_audio(tmp_path / "00.wav")
    (tmp_path / f"00{suffix}").write_bytes(FORMATS[suffix].replace("\n", "\r\n").encode(encoding))
    found = catalogue(tmp_path)
    assert sorted({event for each in found.recordings for event in each.events}) == EVENTS


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("separator", "\t;,|")
@pytest.mark.parametrize("suffix", TABLES)
def test_no_table_is_misread_when_it_is_saved_another_way(tmp_path, suffix, separator, decimal, case):
    rows = csv.reader(io.StringIO(TABLES[suffix]), delimiter="\t" if suffix.endswith(".txt") else ",")
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(
        [re.sub(r"(?<=\d)\.(?=\d)", decimal, case(cell)) for cell in row] for row in rows
    )
    try:
        found = read(tmp_path / f"00{suffix}", saved.getvalue())
    except InputError:
        # R's table has lost its quotes, endMs its capital, and the list its header's help.
        assert suffix in (".r.csv", ".milliseconds.csv") or (
            separator == "|" and decimal == "," and "00" in saved.getvalue()[:20]
        )
    else:
        assert [(onset, offset, label.lower()) for onset, offset, label in found] == EVENTS


@pytest.mark.parametrize(
    ("text", "words", "settings"),
    [
        (
            "t0,t1,what\n0.5,1.25,wren\n2,2.75,owl",
            "'t0', 't1', 'what'.*data.onset_column",
            {"onset_column": "t0", "offset_column": "t1", "label_column": "what"},
        ),
        ("start,span,label\n0.5,0.75,wren\n2,0.75,owl", "no column of offsets", {"duration_column": "span"}),
        (
            "wren\t0.5\t1.25\nowl\t2\t2.75",
            "no known format",
            {"onset_column": 2, "offset_column": 3, "label_column": 1},
        ),
        ("start,end,sound\n0.5,1.25,wren\n2,2.75,owl", "Likely: 'sound'", {"label_column": "sound"}),
        (
            f"{RAVEN}\tAnnotation\tWho\n1\tS\t1\t0.5\t1.25\t1\t2\t\twren\n2\tS\t1\t2\t2.75\t1\t2\t\towl",
            "Likely: 'Who'",
            {"label_column": "who"},
        ),
        (
            f"{RAVEN}\tAnnotation\tClass\n1\tS\t1\t0.5\t1.25\t1\t2\tloud\twren\n2\tS\t1\t2\t2.75\t1\t2\t\towl",
            "both 'Annotation' and 'Class'",
            {"label_column": "Class"},
        ),
        (
            "start,end,label,who\n0.5,1.25,0.93,wren\n2,2.75,0.4,owl",
            "hardly classes.*Likely: 'who'",
            {"label_column": "who"},
        ),
        (
            "start,end,label,who\n0.5,1.25,NA,wren\n2,2.75,NA,owl",
            "hardly classes.*Likely: 'who'",
            {"label_column": "who"},
        ),
        ("start;end;label;who\n0.5;1.25;{'a': 1};wren\n2;2.75;['b'];owl", "hardly classes", {"label_column": "who"}),
        ("0.5\t1.25\t0.75\twren\n2\t2.75\t0.75\towl", "hardly classes.*Likely: '4'", {"label_column": 4}),
        ("0.5\t1.25\tP1\twren\n2\t2.75\tP2\towl", "'3' and '4' could hold", {"label_column": 4}),
        ("start,end,label,clip\n0.5,1.25,wren,a\n2,2.75,owl,b", "several recordings.*'clip'", {"file_column": "clip"}),
        (FORMATS[".elan-ms.txt"] + "notes\t0\t900\t900\twindy", "2 tiers.*1 'calls', 2 'notes'", {"tier": "calls"}),
    ],
)
def test_a_doubtful_file_is_refused_and_read_with_the_setting_that_is_named(tmp_path, text, words, settings):
    with pytest.raises(InputError, match=words):
        read(tmp_path / "a.txt", text)
    assert read(tmp_path / "a.txt", text, **settings) == EVENTS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("start,end,wren,owl\n0,1,POS,NEG\n1,2,PSO,POS", "line 3: expected POS, NEG or UNK under 'wren'"),
        ("a.wav\t0\t1\twren\nb.wav\tNaN\tNaN\towl", "line 2: the onset 'NaN'"),
    ],
)
def test_one_wrong_cell_does_not_drop_a_class_or_an_event(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path / "a.txt", text)


def test_units_of_time(tmp_path):
    path = tmp_path / "a.csv"
    assert read(path, "start,end,label\n4000,10000,wren\n16000,22000,owl", time_unit="8000Hz") == EVENTS
    assert read(path, "start (s),end (s),label\n0.5,1.25,wren\n2,2.75,owl", time_unit="ms") == EVENTS
    assert read(path, "start_min,end_min,label\n0.5,1,x") == read(path, "t_min,t_max,label\n30,60,x") == [(30, 60, "x")]
    with pytest.raises(InputError, match=r"may be 1\.25 or 1250"):
        read(path, "start_ms;end_ms;label\n500;1.250;wren")
    with pytest.raises(InputError, match="may be s or ms"):
        read(path, "calls\tP1\t1\t3\t2\tgrunt")


def test_raven_quotes_nothing_and_its_channels_and_frequencies_are_kept(tmp_path):
    text = f'{RAVEN}\tSpecies\n1\tS\t1\t0\t1\t100\t900\t"chip\textra\n2\tS\t2\t1\t2\t200\t800\t"seet" call\n'
    text += '3\tS\t2\t2\t3\t0\t0\t"a, b"\n'
    path = tmp_path / "a.txt"
    assert [mark[2] for mark in read(path, text)] == ['"chip', '"seet" call', "a, b"]
    assert [mark.band for mark in read_annotation(path, Reading(channel=2)).marks] == [(200, 800), None]
    write_labels(
        path,
        "raven",
        [(0, 1, "x", 0.123), (1, 2, "y", 0.5)],
        seconds=2,
        detector=Detector("", (), 4000, {"x": (10, 20)}, 2),
    )
    ours = read_annotation(path, Reading(channel=2))
    assert ([mark.band for mark in ours.marks], ours.detected) == ([(10, 20), (0, 4000)], False)


@pytest.mark.parametrize(
    ("columns", "rows"),
    [("Begin Path", ("D:\\a.wav", "D:\\b.wav")), ("Begin File", ("a.wav", "b.wav")), ("File Offset (s)", ("1", "2"))],
)
def test_a_raven_table_over_several_files_must_give_each_ones_times(tmp_path, columns, rows):
    with pytest.raises(InputError, match=r"spans several files.*File Offset"):
        read(
            tmp_path / "a.txt",
            f"{RAVEN}\t{columns}\n1\tS\t1\t1\t2\t1\t2\t{rows[0]}\n2\tS\t1\t12\t13\t1\t2\t{rows[1]}\n",
        )


def test_elans_dependent_tiers_have_their_parents_times_and_blank_tiers_are_classes(tmp_path):
    child = '<TIER TIER_ID="sex"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="3" ANNOTATION_REF="2"><ANNOTATION_VALUE>f'
    child += "</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"
    text, path = FORMATS[".eaf"].replace("</ANNOTATION_DOCUMENT>", child), tmp_path / "a.eaf"
    assert read(path, text, tier="sex") == [(2, 2.75, "f")]
    assert read(path, text, tier="default") == []
    assert [mark[2] for mark in read(path, re.sub(">(wren|owl|f)<", "><", text))] == ["calls", "calls", "sex"]
    with pytest.raises(InputError, match="damaged or cut off"):
        read(path, text[:-30])


def test_two_annotators_in_label_studio_are_not_merged(tmp_path):
    task = TASK | {"annotations": [{"result": []}, TASK["annotations"][1]]}
    with pytest.raises(InputError, match="annotated twice"):
        read(tmp_path / "a.json", json.dumps([task]))
    task["annotations"][1] = task["annotations"][1] | {"ground_truth": True}
    assert read(tmp_path / "a.json", json.dumps([task])) == EVENTS
