"""From a folder as people have it to recordings, labels and folds."""

import shutil
import unicodedata
from collections import Counter

import pytest

from builders import catalogue, clip_data, event_data, write_audio, write_rows
from soundfold.core.errors import InputError
from soundfold.core.recordings import Event
from soundfold.data.summary import distribution
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.pipeline.experiments import checked_catalogue, parse_task

HEADER = ("file", "onset", "offset", "label")


def with_sidecars(root, **labels):
    for name, text in labels.items():
        write_audio(root / f"{name}.wav")
        if text is not None:
            (root / f"{name}.txt").write_text(text)
    return root


def events_of(found):
    return {recording.name: [tuple(event) for event in recording.events] for recording in found.recordings}


def folds_of(found):
    return {recording.name: recording.fold for recording in found.recordings}


def test_three_states_of_a_recording(tmp_path):
    root = with_sidecars(tmp_path, a="0\t1\tx", b="1\t2\tx", empty="", unreviewed=None)
    (root / "README.txt").write_text("Recorded in 2024.\n1 2 3 go")
    (root / "CREDITS.csv").write_text("title,artist\nx,y\n")
    found = catalogue(root)
    assert events_of(found) == {"a.wav": [(0, 1, "x")], "b.wav": [(1, 2, "x")], "empty.wav": []}
    assert "1 audio file(s) have no labels and are not scored: unreviewed.wav" in found.notices[0]
    assert events_of(catalogue(root, unlabelled="negative"))["unreviewed.wav"] == []


def test_annotation_files_find_their_audio(tmp_path):
    names = {
        "s1/x.wav": "s1/x_labels.txt",
        "s2/x.wav": "s2/x.wav.txt",
        "audio/y.1.flac": "labels/y.1.Table.1.selections.txt",
    }
    for number, (audio, labels) in enumerate(names.items()):
        write_audio(tmp_path / audio)
        write_rows(tmp_path / labels, [(0, 1, f"class{number}")])
    assert {name: events[0][2] for name, events in events_of(catalogue(tmp_path)).items()} == {
        name: f"class{number}" for number, name in enumerate(names)
    }
    write_rows(tmp_path / "labels/lost.txt", [(0, 1, "x")])
    with pytest.raises(InputError, match=r"lost\.txt: there is no audio file"):
        catalogue(tmp_path)


def test_awkward_file_names(tmp_path):
    names = ["A.WAV", "one/x.wav", "two/x.wav", "é, {b} <c> $d 'e' \"f\".wav"]
    for name in names:
        write_audio(tmp_path / unicodedata.normalize("NFD", name), format="WAV")
    (tmp_path / "one/._x.wav").write_bytes(b"\0\5\26\7")
    typed = ["a.wav", "one\\x.wav", "C:\\data\\two\\x.wav", names[3]]
    write_rows(tmp_path / "events.tsv", [HEADER, *((name, 0, 1, "x") for name in typed)])
    assert sorted(events_of(catalogue(tmp_path))) == sorted(names)
    write_rows(tmp_path / "events.tsv", [HEADER, ("x.wav", 0, 1, "x"), ("three/x.wav", 0, 1, "x")])
    with pytest.raises(InputError, match=r"(?s)could be one/x\.wav, two/x\.wav.*no audio file 'three/x\.wav'"):
        catalogue(tmp_path)


def test_labels_are_tidied_mapped_and_merged(tmp_path):
    root = with_sidecars(tmp_path, a="0\t1\tDog\n0.5\t2\tdog \n2\t3\tDog", b="0\t1\tpuppy\n1\t2\tnoise", c="0\t1\t007")
    found = catalogue(root, label_map={"puppy": "Dog", "Noise": None})
    assert events_of(found) == {
        "a.wav": [(0, 2, "Dog"), (2, 3, "Dog")],
        "b.wav": [(0, 1, "Dog")],
        "c.wav": [(0, 1, "007")],
    }
    assert {"Taken as one class", "Overlapping events"} <= {notice[:18] for notice in found.notices}
    assert "dog" in catalogue(root, case_sensitive=True).classes
    assert len(catalogue(root, merge_overlaps=False).recordings[0].events) == 3


def test_a_small_overrun_is_clipped_and_a_large_one_refused(tmp_path):
    root = with_sidecars(tmp_path, a="2\t3.04\tx", b="", c="")
    assert events_of(catalogue(root))["a.wav"] == [(2, 3, "x")]
    with pytest.raises(InputError, match=r"(?s)2 problems.*a\.txt, line 1: 500-1500 s runs past.*b\.txt, line 2"):
        catalogue(with_sidecars(root, a="500\t1500\tx", b="0\t1\tx\n1\t9\tx"))


def test_a_blank_label_among_others_is_not_guessed(tmp_path):
    root = with_sidecars(tmp_path, a="0\t1\t", b="0\t1\t", c="")
    assert catalogue(root).classes == ("event",)
    with pytest.raises(InputError, match="has no label"):
        catalogue(with_sidecars(root, c="0\t1\towl"))
    assert catalogue(root, label_map={"": "owl"}).classes == ("owl",)


def test_leaks_between_given_folds_are_refused(tmp_path):
    root = event_data(tmp_path)
    shutil.copy(root / "00.wav", root / "04.wav")
    with pytest.raises(InputError, match=r"Leak: 00\.wav \(fold train\) and 04\.wav \(fold test\)"):
        catalogue(root)
    write_rows(root / "files.tsv", [("file", "group", "fold"), ("01.wav", "Site A", 1), ("02.wav", "site a", 2)])
    with pytest.raises(InputError, match="Leak: group 'Site A'"):
        catalogue(root)


def test_generated_folds_are_stratified_and_keep_groups_and_duplicates_whole(tmp_path):
    root = clip_data(tmp_path, each=10)
    found = catalogue(root, "clips")
    assert set(Counter((each.label, each.fold) for each in found.recordings).values()) == {2}
    assert folds_of(found) == folds_of(catalogue(root, "clips")) != folds_of(catalogue(root, "clips", {"seed": 1}))
    for index in range(10):
        shutil.copy(root / f"hum/{index}.wav", root / f"hum/copy{index}.wav")
    folds = folds_of(catalogue(root, "clips"))
    assert all(folds[f"hum/{index}.wav"] == folds[f"hum/copy{index}.wav"] for index in range(10))
    grouped = catalogue(root, "clips", group_pattern=r"(\d)\.wav")
    assert len({(each.group, each.fold) for each in grouped.recordings}) == 10


def test_an_added_file_moves_few_others_and_none_once_folds_are_remembered(tmp_path):
    root, memory = clip_data(tmp_path / "data", each=40), tmp_path / "memory"
    before = folds_of(catalogue(root, "clips", memory=memory))
    write_audio(root / "beep/new.wav")
    assert len(before.items() - folds_of(catalogue(root, "clips")).items()) <= 6
    assert before.items() <= folds_of(catalogue(root, "clips", memory=memory)).items()


def test_too_few_groups(tmp_path):
    with pytest.raises(InputError, match=r"only 3 groups\. Set it to 3"):
        catalogue(clip_data(tmp_path / "clips"), "clips", {"count": 4}, group_by="folder")
    write_audio(tmp_path / "one/long.wav", 100)
    write_rows(tmp_path / "one/long.txt", [(start, start + 1, "x") for start in range(5, 100, 10)])
    blocks = catalogue(tmp_path / "one").recordings
    assert [each.reviewed for each in blocks[:2]] == [((0, 19.5),), ((20.5, 39.5),)]
    assert [(each.fold, len(each.events)) for each in blocks] == [(str(fold), 2) for fold in range(1, 6)]


def test_a_class_missing_from_training_is_noticed(tmp_path):
    found = catalogue(with_sidecars(tmp_path, a="0\t1\tx", b="0\t1\tx", c="0\t1\trare"))
    assert found.classes == ("rare", "x")
    assert any("no training example of rare" in notice for notice in found.notices)


def test_esc50_style_tables(tmp_path):
    rows = [f"{index}.wav,{index % 2 + 1},{index % 3},class{index % 3},{index % 2}0" for index in range(6)]
    for index in range(6):
        write_audio(tmp_path / f"audio/{index}.wav")
    (tmp_path / "meta").mkdir()
    (tmp_path / "meta/esc50.csv").write_text("\n".join(["filename,fold,target,category,src_file", *rows]))
    recording = catalogue(tmp_path, "clips").recordings[1]
    assert (recording.name, recording.label, recording.group, recording.fold) == ("audio/1.wav", "class1", "10", "2")


def test_singers_come_from_folders_and_the_distribution_adds_up(tmp_path):
    for index, singer in enumerate(["alto", "bass", "bass"]):
        path = write_audio(tmp_path / singer / f"{index}.wav", 4)
        write_textgrid(path.with_suffix(".TextGrid"), [(1, 2, "la"), (2, 3, "sil")], seconds=4)
    found = catalogue(tmp_path, "segments", labels="file", label_map={"sil": None})
    assert found.recordings[0].events == (Event(1, 2, "alto"),)
    shares = {row[0]: row[3] for row in distribution(found) if row[1] == "(all)"}
    assert shares == pytest.approx({"background": 9 / 12, "alto": 1 / 12, "bass": 2 / 12})


def test_a_table_of_reviewed_spans_may_have_notes_but_not_lack_times(tmp_path):
    root = event_data(tmp_path)
    write_rows(root / "reviewed.tsv", [("file", "onset", "offset", "remarks"), ("00.wav", 0, 2, "windy")])
    assert [each.reviewed for each in catalogue(root).recordings[:2]] == [((0, 2),), ((0, 3),)]
    write_rows(root / "reviewed.tsv", [("file", "onset"), ("00.wav", 0)])
    with pytest.raises(InputError, match=r"reviewed\.tsv"):
        catalogue(root)


def test_slips_of_typing_make_no_class_but_phonetic_marks_do(tmp_path):
    root = with_sidecars(tmp_path, a="0\t1\tDog\n1\t2\tDog", b="0\t1\tDog.\n1\t2\tＤｏｇ", c="0\t1\ttʰ\n1\t2\tth")
    assert catalogue(root).classes == ("Dog", "th", "tʰ")
    with pytest.raises(InputError, match="'#DIV/0!' is not a time"):
        catalogue(with_sidecars(root, a="#DIV/0!\t1\tDog\n1\t2\tDog"))


def test_a_preset_that_would_erase_the_events_is_noticed(tmp_path):
    root = with_sidecars(tmp_path, a="0\t0.09\tx", b="1\t1.09\tx", c="")
    notices = checked_catalogue(parse_task("t", {"preset": "task3", "data": {"root": str(root)}})).notices
    assert [notice[:54] for notice in notices] == ["The median filter of mlp erases events of about 0.09 s"]
