import re

import openpyxl
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from builders import SHARED, needs_shared
from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import read_annotation
from soundfold.io.annotations.textgrid import read_tiers, write_textgrid
from soundfold.io.tables import write_table
from soundfold.survey.outputs import SUFFIXES, Detector, write_labels

EVENTS = [("a.wav", 1.5, 62.5, "café"), ("b.wav", 0.25, 2.0, "NA")]
AWKWARD = ["NA", "null", "007", "cafe/restaurant", "=SUM(A1)", "'=quoted", "<b>", 'say "hi"', "a,b;c", "-", "+x"]


def read(path, content=None, encoding="utf-8", **options):
    if content is not None:
        path.write_bytes(content.encode(encoding))
    return [mark[1:5] for mark in read_annotation(path, Reading(**options)).marks]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        "file\tonset\toffset\tlabel\na.wav\t1.5\t62.5\tcafé\nb.wav\t0.25\t2\tNA",
        'filename,onset,offset,event_label\r\n"a.wav",1.5,62.5,"café"\r\nb.wav,0.25,2,NA\r\nempty.wav,,,\r\n',
        "Frog survey; 2024;;\n\nFILE;Onset (s);Offset (s);Label\na.wav;1,5;00:01:02,5;café\n;;;\nb.wav;0,25;2;NA\n",
        "label, notes, start, end, file\ncafé , loud, 1.5, 1:02.5, a.wav\rNA, , .25, 2.0, b.wav\r",
        "a.wav\tstreet\t1.5\t62.5\tcafé\tmixture\nb.wav\tstreet\t0.25\t2\tNA\tmixture\nempty.wav\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content, encoding):
    assert read(tmp_path / "events.csv", content, encoding) == EVENTS


def test_spreadsheets(tmp_path):
    import datetime

    book = openpyxl.Workbook()
    rows = [["Survey"], [], ["File", "Onset", "Offset", "Label"], ["a.wav", 1.5, datetime.time(0, 1, 2, 500000), 7]]
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "events.xlsx")
    assert read(tmp_path / "events.xlsx") == [("a.wav", 1.5, 62.5, "7")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.wav,2,1,x", "offset 1 is before the onset 2"),
        ("a.wav,-1,1,x", "negative"),
        ("a.wav,soon,1,x", "'soon' is not a time"),
        ("a.wav,nan,1,x", "'nan' is not a time"),
        ("a.wav,1,,x", "offset is empty"),
        (",1,2,x", "no file is named"),
        ("a.wav,1,5,2,5,x", "more cells than headings"),
        ('a.wav,1.5,"1,250",x', "may be 1.25 or 1250"),
        ('a.wav,1,2,"x\na.wav,3,4,y', "is not closed"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=f"events.csv, line 3: .*{message}"):
        read(tmp_path / "events.csv", f"file,onset,offset,label\na.wav,0,1,x\n{row}\n")


def test_audacity_and_lab_files(tmp_path):
    content = '1,500000\t2,250000\t"wren\n\\\t2000,0\t4000,0\n3,0\t3,0\tclick\n4,0\t5,0\t\n'
    assert read(tmp_path / "a.txt", content) == [("", 1.5, 2.25, '"wren'), ("", 3, 3, "click"), ("", 4, 5, "")]
    assert read(tmp_path / "a.lab", "0.5 1.25 two words\n") == [("", 0.5, 1.25, "two words")]
    assert read(tmp_path / "a.lab", "5000000 12500000 htk\n") == [("", 0.5, 1.25, "htk")]


def test_raven_tables(tmp_path):
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
    header += "Begin File\tFile Offset (s)\tAnnotation\tSpecies\tCall\n"
    rows = [
        "1\tWaveform 1\t1\t5\t6\ta.wav\t5\t\twren\tsong",
        "1\tSpectrogram 1\t1\t5\t6\ta.wav\t5\t\twren\tsong",
        "2\tSpectrogram 1\t1\t62\t63.5\tb.wav\t2\t\towl\thoot",
    ]
    path = tmp_path / "x.Table.1.selections.txt"
    assert read(path, header + "\n".join(rows)) == [("a.wav", 5, 6, "wren"), ("b.wav", 2, 3.5, "owl")]
    assert [mark[3] for mark in read(path, label_column="call")] == ["song", "hoot"]
    assert read(path, header) == []
    with pytest.raises(InputError, match="File Offset"):
        read(path, header.replace("File Offset (s)", "Notes") + "\n".join(rows))


def praat_intervals(path):
    grid, tiers = parselmouth.read(str(path)), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", tier):
            queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
            numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
            tiers[tier, call(grid, "Get tier name", tier)] = [
                tuple(call(grid, query, tier, n) for query in queries) for n in numbers
            ]
    return tiers


@needs_shared
def test_real_textgrids_are_read_as_praat_reads_them():
    paths = [*(SHARED / "annotations/praat").iterdir(), *(SHARED / "singers").rglob("*.TextGrid")]
    assert len(paths) > 50
    for path in paths:
        expected, tiers = praat_intervals(path), read_tiers(path)
        names = [name for _, name in expected]
        for (position, name), intervals in expected.items():
            assert [mark[2:5] for mark in tiers[position - 1].intervals] == intervals, path
            labelled = [("", onset, offset, text.strip()) for onset, offset, text in intervals if text.strip()]
            for choice in [str(position), *([name] if names.count(name) == 1 else [])]:
                assert read(path, tier=choice) == labelled, path


@needs_shared
def test_real_lists_give_the_events_that_a_plain_count_gives_and_export_unchanged(tmp_path):
    paths = [path for path in (SHARED / "annotations").rglob("*.*") if path.suffix != ".TextGrid"]
    assert len(paths) > 35
    for path in paths:
        lines = [line for line in path.read_text().splitlines() if not line.startswith("\\")]
        count = sum(bool(re.search(r"(^|\t) *\d+\.\d+\t *\d+\.\d+(\t|$)", line)) for line in lines)
        marks = read(path)
        assert len(marks) == count, path
        events = sorted(
            {(round(onset, 6), round(offset, 6), label or "event", 1.0) for _, onset, offset, label in marks[:300]}
        )
        for form, suffix in SUFFIXES.items():
            write_labels(copy := tmp_path / f"copy{suffix}", form, events, seconds=1, detector=Detector("", (), 8000))
            assert sorted(mark[1:] for mark in read(copy)) == [event[:3] for event in events], (path, form)


@pytest.mark.parametrize("form", SUFFIXES)
def test_awkward_labels_survive_export(tmp_path, form):
    events = [(index / 4, index / 4 + 0.6, label, 0.5) for index, label in enumerate(AWKWARD)]
    write_labels(path := tmp_path / f"a{SUFFIXES[form]}", form, events, seconds=10, detector=Detector("", (), 8000))
    assert sorted(mark[1:] for mark in read(path)) == [event[:3] for event in events]


def test_no_cell_that_we_write_is_a_formula(tmp_path):
    rows = [("=a.wav", 0.0, 1.0, label) for label in AWKWARD]
    write_table(path := tmp_path / "events.tsv", ("file", "onset", "offset", "label"), rows)
    assert not re.search(r'(^|\t)"?[=+@]', path.read_text(), re.MULTILINE)
    assert read(path) == rows


@given(st.lists(st.tuples(st.floats(1e-6, 5), st.floats(1e-6, 5), st.text('ab "é\n!=1[', min_size=1)), max_size=6))
def test_our_textgrids_read_back_unchanged_here_and_in_praat(tmp_path_factory, steps):
    events, reached = [], 0.0
    for gap, length, text in steps:
        events.append((reached + gap, reached := reached + gap + length, f"x{text}x"))
    write_textgrid(path := tmp_path_factory.mktemp("grid") / "a.TextGrid", events, seconds=100.0)
    assert [mark[1:] for mark in read(path)] == events
    assert [interval for interval in praat_intervals(path)[1, "events"] if interval[2]] == events


def test_unclear_or_broken_textgrids_are_refused(tmp_path):
    write_textgrid(path := tmp_path / "a.TextGrid", [(0, 2, "x"), (1, 3, "ÿ")], seconds=3)
    whole = path.read_text()
    assert read(path, whole, "latin-1")[1][3] == "ÿ"
    with pytest.raises(InputError, match="1 'events', 2 'words'"):
        read(path, whole.replace("events +2", "words"))
    with pytest.raises(InputError, match="2 interval tiers named 'events'"):
        read(path, whole.replace("events +2", "events"), tier="events")
    with pytest.raises(InputError, match="cut off"):
        read(path, whole[: whole.rindex("intervals [")])


def test_a_line_of_unusual_spaces_is_blank(tmp_path):
    (tmp_path / "a.txt").write_text("1\t2\towl\n\u00a0\u3000\n3\t4\twren\n", encoding="utf-8")
    assert [mark.label for mark in read_annotation(tmp_path / "a.txt").marks] == ["owl", "wren"]
