"""Ranking the places in unlabelled audio by how much they sound like a few examples."""

import bisect
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import scipy

from soundfold.core.answers import NO, YES, Answers
from soundfold.core.clock import Clock
from soundfold.core.progress import progress
from soundfold.core.recordings import Audio, Event, Found, Recording, classes_of
from soundfold.core.spans import Span, parts_inside
from soundfold.data.picked import as_excerpt
from soundfold.features.encoders import Encoder
from soundfold.features.kept import KeptEmbeddings
from soundfold.models.likeness import EVEN, LOGITS, Likeness
from soundfold.models.targets import reviewed_rows

LONGEST_HIT, SHORTEST_HIT = 3.0, 1.0  # seconds, as they are played
SAMPLED_FRAMES, SAMPLED_FILES, FRAMES_IN_A_RUN = 20_000, 400, 50
SPARE_HITS = 3  # of each class in each block of a file, for reviews by site and date
MOST_SPARE_HITS = 100_000
Hit = tuple[float, str, float, float]  # likeness, file, onset and offset


def ranked(
    examples: Sequence[Recording], audio: Mapping[str, Audio], store: KeptEmbeddings, answers: Answers, top: int
) -> Iterator[tuple[str, Found, bool]]:
    """Class by class and best first: a hit's file, the hit, and whether it is among the `top`.

    A yes counts as a further example. A no counts against its class, and is no hit; nor is an example itself.
    """
    classes = classes_of(examples)
    weights, biases = _discriminants(classes, examples, audio, store, answers)
    clock, seconds, width = store.extractor.clock, *_hit_length(examples, store)
    barred, apart = _barred(classes, examples, audio, answers), max(1, int(np.ceil(clock.frames_in(seconds) - 1e-6)))
    most, best = top + MOST_SPARE_HITS // len(classes), [list[Hit]() for _ in classes]
    leaders = [list[float]() for _ in classes]
    for name, own in progress(audio.items(), len(audio), "files searched"):
        reached = 0
        for block in store.blocks(own):
            scores = weights @ block.T / _lengths(block) + biases[:, None]
            scores = scipy.ndimage.uniform_filter1d(scores, width, mode="nearest") if width > 1 else scores
            for column, onset, offset in barred.get(name, ()):
                first, stop = clock.centred(onset - seconds / 2, offset + seconds / 2)
                scores[column, max(0, first - reached) : max(0, stop - reached)] = -np.inf
            for column, row in enumerate(scores):
                for frame, score in _peaks(row, apart, leaders[column], 2 * top):
                    hit = (score, name, *_around(reached + frame, clock, seconds, own.seconds))
                    (heapq.heappush if len(best[column]) < most else heapq.heappushpop)(best[column], hit)
            reached += len(block)
    for label, hits in zip(classes, best, strict=True):
        for place, (score, name, onset, offset) in enumerate(_apart(hits)):
            confidence = 1 / (1 + math.exp(LOGITS * (EVEN - max(score, -5))))
            yield name, (onset, offset, label, round(confidence, 6)), place < top


def _lengths(frames: np.ndarray) -> np.ndarray:
    """Embeddings are compared at a length of 1, so that loud sounds do not match everything."""
    return np.sqrt(np.einsum("ij,ij->i", frames, frames)) + np.float32(1e-12)


def _discriminants(
    classes: Sequence[str],
    examples: Sequence[Recording],
    audio: Mapping[str, Audio],
    store: KeptEmbeddings,
    answers: Answers,
) -> tuple[np.ndarray, np.ndarray]:
    def mean_of(recording: Recording) -> np.ndarray:
        part = as_excerpt(recording)
        store.keep(part.audio)
        frames = reviewed_rows(np.concatenate(list(store.blocks(part.audio))), part, store.extractor.clock)
        return (frames / _lengths(frames)[:, None]).mean(axis=0)

    sides, others = defaultdict[tuple[str, str], list[np.ndarray]](list), _sample(list(audio.values()), store)
    for each in examples:
        for label in each.classes or classes:
            sides[label.casefold(), YES if each.events else NO].append(mean_of(each))
    for answer in (each for each in answers if each.verdict in (YES, NO) and each.file in audio):
        if answer.onset < (own := audio[answer.file]).seconds:
            heard = Recording("", own, "", "", (Event(*answer.span, ""),), (answer.span,), round=answer.round)
            sides[answer.label.casefold(), answer.verdict].append(mean_of(heard))
    likeness = Likeness(others / _lengths(others)[:, None])
    lines = [
        likeness.to(np.array(sides[key, YES]), np.array(sides[key, NO]) if sides[key, NO] else None)
        for key in map(str.casefold, classes)
    ]
    return np.stack([weights for weights, _ in lines]), np.array([bias for _, bias in lines], np.float32)


def _sample(audio: list[Audio], store: KeptEmbeddings) -> np.ndarray:
    """Runs of frames, spread evenly over the files and within each."""
    files, runs = audio[:: -(-len(audio) // SAMPLED_FILES)], []
    for own in files:
        with store.frames(own) as stored:
            step = max(FRAMES_IN_A_RUN, len(stored) * len(files) * FRAMES_IN_A_RUN // SAMPLED_FRAMES)
            first = min(step - FRAMES_IN_A_RUN, len(stored) - 1) // 2
            runs += [stored[start : start + FRAMES_IN_A_RUN] for start in range(first, len(stored), step)]
    return np.concatenate(runs)


def _hit_length(examples: Sequence[Recording], store: KeptEmbeddings) -> tuple[float, int]:
    """That of the examples, within limits; and the frames that it takes to hear as much."""
    encoder = store.extractor
    assert isinstance(encoder, Encoder)
    usual = float(np.median([event.offset - event.onset for each in examples for event in each.events]))
    heard, speed = encoder.frame_seconds, min(1, encoder.playback)
    seconds = float(np.clip(max(usual, heard), SHORTEST_HIT * speed, LONGEST_HIT * speed))
    return seconds, 1 + max(0, round(encoder.clock.frames_in(seconds - heard)))


def _barred(
    classes: Sequence[str], examples: Sequence[Recording], audio: Mapping[str, Audio], answers: Answers
) -> dict[str, list[tuple[int, float, float]]]:
    """By file: the column of a class, and a span in which it has no hit."""
    columns, barred = {label.casefold(): column for column, label in enumerate(classes)}, defaultdict(list)
    names = {own.digest: name for name, own in audio.items()}
    known = [(names.get(each.audio.digest, ""), *event) for each in examples for event in each.events]
    for name, onset, offset, label in [*known, *(each[:4] for each in answers if each.verdict == NO)]:
        if label.casefold() in columns:
            barred[name].append((columns[label.casefold()], onset, offset))
    return barred


def _peaks(scores: np.ndarray, apart: int, leaders: list[float], wanted: int) -> Iterator[tuple[int, float]]:
    """The best few frames, and any more that are among the `wanted` best so far, which the heap `leaders` tracks."""
    for count in range(len(scores)):
        frame = int(scores.argmax())
        score = float(scores[frame])
        if score == -np.inf or (count >= SPARE_HITS and len(leaders) == wanted and score <= leaders[0]):
            return
        (heapq.heappush if len(leaders) < wanted else heapq.heappushpop)(leaders, score)
        scores[max(0, frame - apart + 1) : frame + apart] = -np.inf
        yield frame, score


def _around(frame: int, clock: Clock, seconds: float, end: float) -> Span:
    centre = clock.time(frame + 0.5)
    return round(max(0.0, centre - seconds / 2), 6), round(min(end, centre + seconds / 2), 6)


def _apart(hits: list[Hit]) -> Iterator[Hit]:
    """Best first, without those that overlap a better one across the seam of two blocks."""
    taken = defaultdict[str, list[Span]](list)
    for hit in sorted(hits, key=lambda hit: (-hit[0], hit[1:])):
        _, name, onset, offset = hit
        if onset < offset and not any(parts_inside(onset + 1e-4, offset - 1e-4, taken[name])):
            bisect.insort(taken[name], (onset, offset))
            yield hit
