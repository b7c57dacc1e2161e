"""One system's prediction table, from the scores of all its folds."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from soundfold.config.system import Decision
from soundfold.data.catalogue import Recording
from soundfold.decisions import Detection, decide, within
from soundfold.formats.predictions import write_predictions
from soundfold.garbage import uncollected
from soundfold.models.reviewed import reviewed_frames
from soundfold.models.rules import Rules
from soundfold.models.score_files import Scores, open_scores
from soundfold.progress import progress


@uncollected()
def decide_all(
    product: Path, *, recordings: list[Recording], scores: dict[str, list[Path]], rules: dict[str, Rules]
) -> None:
    found: dict[int, list[Detection]] = defaultdict(list)
    for fold, paths in scores.items():
        tested = [(index, recording) for index, recording in enumerate(recordings) if recording.fold == fold]
        for path in paths:
            with open_scores(path) as stored:
                own = rules[fold].by_class(stored.scale.classes)
                for index, recording in progress(tested, len(tested), "files"):
                    if recording.audio in stored:
                        found[index] += _detections(recording, stored, own)
    write_predictions(product, ((recording, sorted(found[index])) for index, recording in enumerate(recordings)))


def _detections(recording: Recording, stored: Scores, rules: Sequence[Decision]) -> list[Detection]:
    blocks = stored.blocks(recording.audio)
    if stored.scale.kind == "clips" and recording.reviewed != ((0.0, recording.audio.seconds),):
        values = stored.whole(recording.audio)
        unmasked = reviewed_frames(recording, stored.scale.clock, len(values))
        blocks = iter([values[unmasked] if unmasked.any() else values])
    detections = within(decide(blocks, stored.scale, rules), recording.block or (0.0, recording.audio.seconds))
    return [detection for detection in detections if recording.reviewed_for(detection.label)]
