"""Every file in a folder is read as something, refused, or passed over for a reason that is given."""

from contextlib import chdir

import pytest

import soundfold as package
from builders import catalogue, clip_data, make, quick, soundfold, write_audio, write_config, write_rows
from samples import RAVEN
from soundfold.core.clock import Clock
from soundfold.core.errors import InputError
from soundfold.core.kinds import EVENTS
from soundfold.core.recordings import Event, reviewed_events
from soundfold.models.targets import UNKNOWN, frame_targets
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project

BIRDNET = (
    f"{RAVEN}\tCommon Name\tConfidence\tBegin Path\tFile Offset (s)\n1\tS\t1\t0\t3\t0\t1\tWren\t0.9\t/r/{{}}.wav\t0\n"
)


def folder(root, audio="a b c", **texts):
    for name in audio.split():
        write_audio(root / f"{name}.wav")
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def tracks(names="a b c", text="1\t2\tfrog", suffix=".txt"):
    return {name + suffix: text for name in names.split()}


def labels_of(found):
    return {each.name: [event.label for event in each.events] for each in found.recordings}


def initialised(root, *options, ok=True):
    (study := root.parent / "study").mkdir(exist_ok=True)
    output = soundfold(study, "init", root, *options, ok=ok)
    if not ok:
        return output
    with chdir(study):
        return Project(load_config([])).catalogue(root.name)


def test_check_says_what_each_file_was_read_as_and_why_others_were_not(tmp_path):
    others = {
        "a.BirdNET.selection.table.txt": BIRDNET.format("a"),
        "weather.csv": "day,rain,sun,wind\n1,2,3,4",
        "map.png": "",
    }
    found = initialised(
        folder(tmp_path / "data", **tracks(), **others, **{"old/a.txt": "1\t2\ttoad"}), "--ignore", "old"
    )
    assert labels_of(found) == {f"{name}.wav": ["frog"] for name in "abc"}
    output = soundfold(tmp_path / "study", "check")
    for words in ("3 read as: audio", "3 read as: label track", "map.png", "data.ignore lists them: old/a.txt"):
        assert words in output
    assert "(a.BirdNET.selection.table.txt): a detector wrote them" in output
    assert "(weather.csv): no known format" in output


@pytest.mark.parametrize(
    "texts",
    [
        {f"{name}.BirdNET.selection.table.txt": BIRDNET.format(name).replace("\t3\t", "\t2\t") for name in "abc"},
        {"events.tsv": "file\tonset\toffset\tlabel\tscore\n" + "".join(f"{n}.wav\t1\t2\tWren\t0.731\n" for n in "abc")},
        {"id.csv": "IN FILE,OFFSET,DURATION,AUTO ID*,MANUAL ID\n" + "".join(f"{n}.wav,1,1,Wren,\n" for n in "abc")},
    ],
    ids=["BirdNET", "scores", "Kaleidoscope"],
)
def test_a_detectors_output_is_no_truth_unless_asked_for(tmp_path, texts):
    with pytest.raises(InputError, match=r"No labels were found.*a detector wrote them.*trust_detections"):
        catalogue(folder(tmp_path, **texts))
    assert catalogue(tmp_path, trust_detections=True).classes == ("Wren",)


def test_two_label_files_of_one_recording_are_merged_only_on_request(tmp_path):
    root = folder(tmp_path, **tracks(), **{"a.Table.2.selections.txt": f"{RAVEN}\tSpecies\n1\tS\t1\t1\t2\t0\t1\tfrog"})
    assert labels_of(catalogue(root))["a.wav"] == ["frog"]
    (root / "a.txt").write_text("0\t1\ttoad")
    with pytest.raises(InputError, match=r"both label a\.wav, and they differ"):
        catalogue(root)
    assert labels_of(catalogue(root, merge_label_files=True))["a.wav"] == ["toad", "frog"]


def test_a_table_of_events_does_not_switch_off_the_files_beside_it(tmp_path):
    table = "file\tonset\toffset\tlabel\na.wav\t0\t1\ttoad\n"
    found = catalogue(folder(tmp_path, **tracks(), **{"events.tsv": table}))
    assert labels_of(found) == {"a.wav": ["toad"], "b.wav": ["frog"], "c.wav": ["frog"]}
    assert any("(a.txt): the table of events counts instead" in notice for notice in found.notices)


@pytest.mark.parametrize("labels", ["{}/{}.txt", "{}/labels/{}.txt", "raven/{}/{}.txt"])
@pytest.mark.parametrize("audio", ["{}/{}", "audio/{}/{}"])
def test_labels_never_go_to_a_namesake_at_another_site(tmp_path, audio, labels):
    places = [("A", "0500"), ("B", "0500"), ("C", "0700")]
    texts = {labels.format(site, name): f"1\t2\t{site}" for site, name in places}
    root = folder(tmp_path, " ".join(audio.format(*each) for each in places), **texts)
    assert labels_of(catalogue(root)) == {f"{audio.format(*each)}.wav": [each[0]] for each in places}
    with pytest.raises(InputError, match=r"0700\.txt: there is no audio file"):
        catalogue(folder(root, "", **{labels.format("D", "0700"): "1\t2\tC"}))


def test_rows_belong_to_their_begin_file_and_a_dotted_name_finds_its_audio(tmp_path):
    header = f"{RAVEN}\tBegin File\tFile Offset (s)\tSpecies\n"
    texts = {
        "a.Table.1.selections.txt": f"{header}1\tS\t1\t4\t5\t1\t2\tb.wav\t1\tfrog",
        "c.2_annotations.csv": "start,end,label\n1,2,x",
    }
    found = catalogue(folder(tmp_path, "a b c c.2 d", **texts, **tracks("d")))
    assert labels_of(found) == {"b.wav": ["frog"], "c.2.wav": ["x"], "d.wav": ["frog"]}
    assert found.recordings[0].events == (Event(1, 2, "frog"),)


def test_what_is_unknown_for_one_class_is_neither_trained_on_nor_scored(tmp_path):
    text = "Starttime,Endtime,OWL,WREN\n0,1,POS,UNK\n2,3,NEG,POS\n"
    recording = catalogue(folder(tmp_path, **tracks(text=text, suffix=".csv"))).recordings[0]
    targets = frame_targets(recording, ("OWL", "WREN"), EVENTS, Clock(1, 1), 3)
    assert targets.tolist() == [[1, UNKNOWN], [0, 0], [0, 1]]
    assert reviewed_events([Event(0, 1, "OWL"), Event(0, 1.5, "WREN")], recording) == [(0, 1, "OWL"), (1, 1.5, "WREN")]


def test_a_classs_frequency_limits_reach_its_bundle(tmp_path):
    rows = (
        f"{RAVEN}\tSpecies\n1\tS\t1\t1\t2\t{low}\t{2 * low}\t{label}"
        for low, label in [(400, "Hum"), (500, "hum"), (900, "drone")]
    )
    folder(tmp_path / "data", **dict(zip(tracks(), rows, strict=True)))
    data = {"root": "data", "label_map": {"drone": "hum"}}
    write_config(tmp_path, t={"kind": "events", "data": data, "systems": ["gmm"], "settings": quick()})
    assert list(package.load(make(tmp_path, "t", "models/gmm")).manifest.bands.values()) == [(500, 1000)]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("meta.csv", "itemid,hasbird\n0,1\n1,0\n2,1\n", "'itemid', 'hasbird'.*label_column"),
        ("hum/1.txt", "a low hum", "is named after a recording"),
        ("labels.json", '{"hum/0.wav": "fridge"}', "lists recordings"),
    ],
)
def test_folders_are_no_classes_while_a_file_may_hold_the_labels(tmp_path, name, text, words):
    root = folder(clip_data(tmp_path), "", **{name: text, "prices.csv": "item,cost\nmicrophone,80\n"})
    with pytest.raises(InputError, match=words):
        catalogue(root, "clips")
    assert len(catalogue(root, "clips", ignore=[name]).classes) == 3


def test_a_table_of_clips_is_found_by_what_it_holds(tmp_path):
    root = folder(tmp_path / "data", "wav/a wav/b wav/c wav/d", **{"meta.csv": "itemid,hasbird\na,1\nb,0\nc,1\nd,0"})
    assert "--label-column" in initialised(root, ok=False)
    assert initialised(root, "--label-column", "hasbird").classes == ("0", "1")


@pytest.mark.parametrize("labels", [("wren", "wren,owl"), ("wren", "-wren"), ("a;b", "c")])
def test_lists_of_labels_do_not_become_classes(tmp_path, labels):
    with pytest.raises(InputError, match="several labels or none"):
        catalogue(folder(tmp_path, " ".join(f"{label}/{name}" for label in labels for name in "xy")), "clips")


@pytest.mark.parametrize(("parts", "tested"), [("train val test", "test"), ("Training valid", "valid")])
def test_folders_of_a_split_are_no_classes(tmp_path, parts, tested):
    names = (f"{part}/{label}/{part}{label}" for part in parts.split() for label in ("cat", "dog"))
    found = catalogue(folder(tmp_path, " ".join(names)), "clips")
    assert (found.classes, found.folds) == (("cat", "dog"), ["test"])
    assert {each.name.split("/")[0] for each in found.recordings if each.fold == "test"} == {tested}


def test_published_folds_stay_but_no_clip_trains_while_its_source_is_tested(tmp_path):
    rows = "slice_file_name,fsID,start,end,fold,class\na.wav,1,0,3,1,dog\nb.wav,2,58,61,1,horn\n"
    rows += "c.wav,2,12,15,2,horn\nd.wav,4,0,3,2,dog"
    found = initialised(folder(tmp_path / "data", "audio/a audio/b audio/c audio/d", **{"metadata/clips.csv": rows}))
    assert found.kind.name == "clips"
    assert "part 1 source recording(s): 2" in found.caveats[0]
    with chdir(tmp_path / "study"):
        splits = Project(load_config([])).plan("data").splits
    assert [[each.name for each in split.trained] for split in splits.values()] == [["audio/d.wav"], ["audio/a.wav"]]


def test_init_can_be_told_the_table_and_groups_are_spelt_alike(tmp_path):
    texts = {
        "meta.csv": "filename\tscene_label\tidentifier\na.wav\tbus\tnorth_1\nb.wav\tpark\tNorth 1.\n"
        "c.wav\tbus\tsouth\nd.wav\tpark\tsouth",
        "setup/fold1_train.csv": "filename\tscene_label\na.wav\tbus",
    }
    assert "--files" in initialised(root := folder(tmp_path / "data", "a b c d", **texts), ok=False)
    assert {each.group for each in initialised(root, "--files", "meta.csv").recordings} == {"north_1", "south"}


def test_a_label_for_nothing_is_background_and_no_class_is_without_time(tmp_path):
    root = folder(tmp_path / "data", **tracks(text="0 1 sing\n1 3 nosing", suffix=".lab"))
    assert catalogue(root, "segments", labels="any").recordings[0].events == (Event(0, 1, "event"),)
    folder(root, "", **tracks(text="0 1 chorus\n1 3 verse", suffix=".lab"))
    with pytest.raises(InputError, match=r"'background' has none.*data.background.*'verse'"):
        catalogue(root, "segments")
    assert initialised(root).classes == ("verse", "chorus")
    write_rows(root / "reviewed.tsv", [("file", "onset", "offset"), *((f"{name}.wav", 1.5, 3) for name in "abc")])
    with pytest.raises(InputError, match="'chorus': no time of this class"):
        catalogue(root, "segments", background="verse")


def test_rare_species_are_no_transcript(tmp_path):
    texts = {
        f"{name}.txt": "".join(f"{n / 10}\t{n / 10 + 0.01}\tgreater spotted bat {name}{n}\n" for n in range(9))
        for name in "abc"
    }
    assert len(initialised(folder(tmp_path / "data", **texts)).classes) == 27


def test_a_video_beside_its_sound_is_no_second_recording(tmp_path):
    assert list(labels_of(catalogue(folder(tmp_path, **tracks(), **{"a.mp4": ""})))) == ["a.wav", "b.wav", "c.wav"]
