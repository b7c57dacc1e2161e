"""`soundfold score` reads, pairs and tidies as training does."""

import logging

import pytest

from builders import clip_data, soundfold
from samples import RAVEN
from soundfold.config.task import Data, Scoring
from soundfold.core.errors import InputError
from soundfold.evaluation.lists import score_lists
from soundfold.metrics.measures import values

HEADER = "file\tonset\toffset\tlabel\tconfidence\n"
BIRDNET = f"{RAVEN}\tCommon Name\tConfidence\tBegin Path\tFile Offset (s)\n"
TRUTH = {
    f"ref/{site}/x.Table.1.selections.txt": f"{RAVEN}\tSpecies\n1\tS\t1\t{at}\t{at + 3}\t0\t1\tWren"
    for site, at in (("A", 0), ("B", 6))
}
FOUND = f"{HEADER}A/x.wav\t0\t3\twren\t0.91\nB/x.wav\t6\t9\twren\t0.62\nC/x.wav\t0\t3\twren\t0.73\n"
SUMMARY = "file\thours\tdetections\tproblem\n"


def written(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def score(folder, reference, estimate, metric="event_f1", **settings):
    data = Data(**{"merge_overlaps": False} | settings)
    return round(float(values(score_lists(folder / reference, folder / estimate, Scoring(), data)[0])[metric][0]), 3)


@pytest.mark.parametrize(
    ("estimate", "texts"),
    [
        ("est", {"est/detections.tsv": FOUND, "est/summary.tsv": SUMMARY, "est/A/x.txt": "0\t1\tedited"}),
        ("est.tsv", {"est.tsv": FOUND}),
        (
            "est",
            {
                "est/BirdNET_analysis_params.csv": "Segment length,Sample rate\n3.0,48000",
                "est/A/x.BirdNET.selection.table.txt": f"{BIRDNET}1\tS\t1\t0\t3\t0\t1\tWren\t0.9\t/r/A/x.wav\t0",
                "est/B/x.BirdNET.selection.table.txt": f"{BIRDNET}1\tS\t1\t6\t9\t0\t1\tWren\t0.6\t/r/B/x.wav\t6",
                "est/C/x.BirdNET.selection.table.txt": f"{BIRDNET}1\tS\t1\t0\t3\t0\t1\tWren\t0.7\t/r/C/x.wav\t0",
                "est/C/y.BirdNET.selection.table.txt": f"{BIRDNET}1\tS\t1\t0\t3\t0\t1\tnocall\t1.0\t/r/C/y.wav\t0",
            },
        ),
    ],
    ids=["predict's folder", "a table", "BirdNET's tables"],
)
def test_a_detector_against_a_folder_of_raven_tables(tmp_path, estimate, texts):
    written(tmp_path, TRUTH | texts)
    assert score(tmp_path, "ref", estimate) == 1
    assert score(tmp_path, "ref", estimate, unlabelled="negative") == 0.8
    assert score(tmp_path, "ref", estimate, min_confidence=0.8) == 0.667


def test_the_command_maps_labels_and_gives_each_side_its_columns(tmp_path):
    written(
        tmp_path, {"ref.csv": "rec,t0,t1,who\nA/x.wav,0,3000,Troglodytes\nB/x.wav,6000,9000,noise", "est.tsv": FOUND}
    )
    options = ["--onset-column", "t0", "--offset-column", "t1", "--label-column", "who", "--time-unit", "ms"]
    options += ["--label-map", "troglodytes=wren", "--label-map", "noise=", "--min-confidence", 0.8]
    assert "event_f1\t1\n" in soundfold(tmp_path, "score", "ref.csv", "est.tsv", *options)
    assert "unknown column 'whom'" in soundfold(
        tmp_path, "score", "est.tsv", "est.tsv", "--label-column", "whom", ok=False
    )


def test_a_list_of_several_files_is_never_pooled(tmp_path):
    written(
        tmp_path,
        {
            "a.txt": "0\t3\twren",
            "z.txt": "0\t3\twren",
            "est.tsv": f"{HEADER}a.wav\t9\t12\twren\t1\nb.wav\t0\t3\twren\t1",
        },
    )
    assert score(tmp_path, "a.txt", "est.tsv") == 0
    with pytest.raises(InputError, match="other files"):
        score(tmp_path, "z.txt", "est.tsv")
    written(tmp_path, {"ref/x.txt": "0\t3\twren", "est.tsv": FOUND})
    with pytest.raises(InputError, match="would both be x"):
        score(tmp_path, "ref", "est.tsv")


def test_overlaps_are_named_and_merged_only_on_request(tmp_path, caplog):
    written(tmp_path, {"ref.txt": "1\t3\tx\n2\t4\tx", "est.txt": "1\t4\tx"})
    with caplog.at_level(logging.INFO, "soundfold"):
        assert score(tmp_path, "ref.txt", "est.txt") == 0.667
    assert "overlap in the reference" in caplog.text
    assert score(tmp_path, "ref.txt", "est.txt", merge_overlaps=True) == 1


def test_only_what_was_reviewed_is_scored(tmp_path):
    texts = {"ref/a.csv": "start,end,wren\n0,3,POS\n5,6,UNK", "ref/reviewed.tsv": "file\tonset\toffset\na.wav\t0\t8"}
    written(tmp_path, texts | {"est/a.txt": "0\t3\twren\n5\t6\twren\n9\t10\twren"})
    assert score(tmp_path, "ref", "est") == 1


def test_clips_against_lists_with_times_and_against_class_folders(tmp_path):
    written(tmp_path, {"ref.txt": "a.wav\tpark\nb.wav\tbus", "est.txt": "a.wav\tPark\t0\t30\nb.wav\tpark\t0\t30"})
    assert score(tmp_path, "ref.txt", "est.txt", "accuracy") == 0.5
    clip_data(tmp_path / "clips", each=1)
    written(
        tmp_path,
        {
            "est/detections.tsv": f"{HEADER}hum/0.wav\t0\t1\thum\t1\nbeep/0.wav\t0\t1\thum\t1",
            "est/summary.tsv": SUMMARY,
        },
    )
    assert score(tmp_path, "clips", "est", "accuracy") == 0.333
