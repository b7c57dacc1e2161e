"""Damaged input must be read or clearly refused. FUZZ_SECONDS lengthens each case."""

import os
import random
import time
from contextlib import suppress

import pytest

from builders import catalogue, event_data, write_audio
from samples import FORMATS
from soundfold.config.task import Scoring
from soundfold.core.errors import InputError
from soundfold.evaluation.lists import score_lists
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.pipeline.experiments import load_config

SPLINTERS = [
    *(bytes([byte]) for byte in b"\t\n\r\0\"',;:.-\\/ []{}&*#!|"),
    *b"1e99 1e999 nan inf -0 0 null true 1,250 1:2:3 .. \xff\xfe \xef\xbb\xbf \xc2\xb2 onset label file <<".split(),
    b"9" * 400,
    *b"NA UNK POS <NA> _ms </TIER> [] {} .eaf 1.000000000".split(),
]
CONFIG = b"""tasks:
  t:
    preset: task2
    data: {root: r, label_map: {a: b}, group_pattern: '(a)'}
    folds: {count: 3}
    systems: [mlp, s]
    settings:
      all: {features: {hop_ms: 10, window_ms: 20}}
      s: {base: gmm, repeats: 2, tune: {precision: 0.9}, grid: {model.components: [1, 2]}}
"""
SAMPLES = {
    "events.tsv": None,
    "files.tsv": None,
    "00.TextGrid": None,
    "reviewed.tsv": b"file\tonset\toffset\n00.wav\t0\t2\n00.wav\t2.5\t3\n",
    "00.txt": b"0.5\t1,5\twren\n\\\t100\t200\n2\t2\towl\n",
    "00.lab": b"0 5000000 a\n5000000 9000000 b\n",
    "00.selections.txt": b"Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
    b"1\t1\t2\t00.wav\t1\towl\n",
    **{f"00{suffix}": text.encode() for suffix, text in FORMATS.items()},
    "00.wav": None,
    "config.yaml": CONFIG,
}


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(content), 60 if content.startswith(b"RIFF") else 10**6) + 1)
        span = rng.choice([0, 1, 3, 20])
        insert = rng.choice(
            [b"", rng.choice(SPLINTERS), rng.choice(SPLINTERS), rng.randbytes(2), content[at - span : at]]
        )
        content = content[:at] + insert + content[at + span :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_input_is_read_or_refused(tmp_path, name):
    root, rng = event_data(tmp_path, count=6), random.Random(name)
    if name.startswith("00.") and name != "00.wav":
        (root / "events.tsv").unlink()
        write_textgrid(root / "04.TextGrid", [(0, 1, "x")], seconds=3)
    if name == "00.TextGrid":
        write_textgrid(root / name, [(0, 1, 'a "b"'), (0.5, 2, "c")], seconds=3)
    write_audio(root / "00.wav", 3, subtype="FLOAT")
    sample = SAMPLES[name] or (root / name).read_bytes()
    deadline = time.time() + float(os.getenv("FUZZ_SECONDS", "0"))
    tried = 0
    read = 0
    while tried < 150 or time.time() < deadline:
        tried += 1
        (root / name).write_bytes(damaged(sample, rng))
        with suppress(InputError):
            load_config([root / name]) if name == "config.yaml" else catalogue(root)
            read += 1
        with suppress(InputError):
            score_lists(root / name, root / name, Scoring())
    print(f"{name}: {tried} tried, {read} read")
    assert 0 < read < tried
