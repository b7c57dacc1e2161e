"""The folder that `predict` fills, call after call: which recordings it holds, and which of its files are ours."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

from soundfold.config.survey import Cutoffs, LabelFormat, Survey
from soundfold.core.errors import InputError, some
from soundfold.core.files import read_json, scratch_file, write_text
from soundfold.core.layout import INDEX, STORE_NAME, SUMMARY
from soundfold.core.ownership import OwnFiles
from soundfold.core.progress import log
from soundfold.core.recordings import Answer
from soundfold.io.listing import as_text
from soundfold.survey.analysis import home_of
from soundfold.survey.outcome import Analysed, Detector, Outcome
from soundfold.survey.outputs import (
    SUFFIXES,
    WHOLE_RAVEN_TABLE,
    Totals,
    distinct_stems,
    write_label_file,
    write_labels,
    write_survey,
)
from soundfold.survey.pool import answers_for

FORMAT = 4
FINGERPRINT_BYTES = 2**16
UNKNOWN_MODEL = "unknown"


class Row(NamedTuple):
    """One recording. Those from a folder of format 1 have no path and no fingerprint."""

    path: str
    fingerprint: str
    stem: str  # of its label files
    outcome: str
    model: str


def is_predict_folder(out: Path) -> bool:
    """Whether an earlier `predict` wrote here."""
    return (out / STORE_NAME / INDEX).exists() or any((out / STORE_NAME).glob("written.*"))


class PredictFolder:
    def __init__(self, out: Path, detector: Detector, settings: Survey) -> None:
        """`detector` is the model of this call. Its `settings` apply to the recordings of earlier calls too."""
        self.settings, self.cutoffs = settings, settings.model_dump(include=set(Cutoffs.model_fields))
        self.out, self.store, self.detector = out, out / STORE_NAME, detector
        index = read_json(self.store / INDEX, {"format": 1, "rows": {}, "models": {}, "files": {}})
        if index["format"] > FORMAT:
            raise InputError(f"{out}: was written by a later soundfold. Upgrade this one, or choose another --out.")
        self.rows = {name: Row(*row) for name, row in index["rows"].items()}
        self.detectors = {name: Detector(*own) for name, own in index["models"].items()} | {detector.name: detector}
        self.files = OwnFiles(out, index["files"])
        self.labels_written: list[Path] = []
        self.recut = index.get("cutoffs", Cutoffs().model_dump()) != self.cutoffs
        self.survey_files: list[str] = index.get("survey_files", [])  # those about all the recordings
        if index["format"] == 1:
            self._migrate()

    def add(
        self, audio: Mapping[str, str], outcomes: Mapping[str, Path], form: LabelFormat, answers: Sequence[Answer]
    ) -> Totals:
        """Take in this call's recordings beside those of earlier calls, and write the tables and label files."""
        fingerprints = self._fingerprints(audio, outcomes)
        names = self._known_names(audio, fingerprints, outcomes)
        names |= self._new_names({given: path for given, path in audio.items() if given not in names}, audio, names)
        stems = self._stems([name for name in names.values() if name not in self.rows])
        replaced = []
        for given, name in names.items():
            before = self.rows.get(name)
            stem = before.stem if before else stems[name]
            self.rows[name] = Row(audio[given], fingerprints[given], stem, outcomes[given].name, self.detector.name)
            if before and fingerprints[given] and before.fingerprint not in ("", fingerprints[given]):
                replaced.append(name)
            self._write_labels(name, form, renewed=self.recut or not before or before.outcome != outcomes[given].name)
        current = set(names.values())
        for name in [name for name, row in self.rows.items() if name not in current and self._is_void(row)]:
            del self.rows[name]
        for name in self.rows.keys() - current if self.recut else ():
            self._write_labels(name, "tsv", renewed=True)
        totals = self._write_survey(answers, for_raven=form == "raven" or WHOLE_RAVEN_TABLE in self.survey_files)
        self._save()
        self._tell(current, replaced)
        return Totals.of([totals[name] for name in names.values()])

    def _fingerprints(self, audio: Mapping[str, str], outcomes: Mapping[str, Path]) -> dict[str, str]:
        """A file that has been analysed is known by its fingerprint when it has moved. Others have none."""
        known = {row.outcome: row.fingerprint for row in self.rows.values() if row.fingerprint}
        return {
            given: known.get(outcome.name) or ("" if Outcome.read(outcome).failed else _fingerprint(audio[given]))
            for given, outcome in outcomes.items()
        }

    def _known_names(
        self, audio: Mapping[str, str], fingerprints: Mapping[str, str], outcomes: Mapping[str, Path]
    ) -> dict[str, str]:
        """For the recordings that have a row: at the same path, or else moved or copied from another."""
        by_path = {row.path: name for name, row in self.rows.items()}
        names = {given: by_path[path] for given, path in audio.items() if path in by_path}
        taken, by_fingerprint = set(names.values()), defaultdict(list)
        for name, row in self.rows.items():
            if row.fingerprint and name not in taken:
                by_fingerprint[row.fingerprint].append(name)
        for given in (given for given in audio if given not in names):
            twins = by_fingerprint[fingerprints[given]]
            copied = (name for name in twins if os.path.basename(name) == os.path.basename(given))
            moved = (name for name in twins if not os.path.exists(self.rows[name].path))
            if name := next(copied, "") or next(moved, ""):
                twins.remove(name)
                names[given] = name
            elif (namesake := self.rows.get(given)) and not namesake.path and self._fits(namesake, outcomes[given]):
                names[given] = given
        return names

    def _fits(self, row: Row, outcome: Path) -> bool:
        earlier, later = Outcome.read(self.store / row.outcome), Outcome.read(outcome)
        return earlier.failed or later.failed or abs(earlier.seconds - later.seconds) < 0.01

    def _new_names(self, new: Mapping[str, str], audio: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
        """Relative to a folder that earlier names start from. Those from another get its name in front."""
        if not self.rows:
            return {given: given for given in new}
        places = {name: row.path for name, row in self.rows.items()} | {known[given]: audio[given] for given in known}
        homes = {
            home_of(name, path) for name, path in places.items() if as_text(Path(path).as_posix()).endswith(f"/{name}")
        }
        taken, names, strays = {name.casefold() for name in self.rows}, {}, {}
        for given, path in new.items():
            home = next((folder for folder in Path(path).parents if folder in homes), None)
            if home and (name := as_text(Path(path).relative_to(home).as_posix())).casefold() not in taken:
                names[given] = name
                taken.add(name.casefold())
            else:
                strays[given] = path
        if strays:
            above = home_of(*next(iter(strays.items()))).parts[1:]
            prefixes = [as_text("/".join(above[-count:])) for count in range(1, len(above) + 1)]
            prefixes += [f"other {number}" for number in range(1, len(self.rows) + 2)]
            prefix = next(each for each in prefixes if not any(f"{each}/{own}".casefold() in taken for own in strays))
            names |= {given: f"{prefix}/{given}" for given in strays}
        return names

    def _stems(self, new: list[str]) -> dict[str, str]:
        taken = {row.stem.casefold() for row in self.rows.values()}
        return {name: name if stem.casefold() in taken else stem for name, stem in distinct_stems(new).items()}

    def _is_void(self, row: Row) -> bool:
        """A problem with a file that is gone, or an outcome that is."""
        outcome = self.store / row.outcome
        gone = not row.fingerprint and not os.path.exists(row.path)
        return not outcome.exists() or (gone and Outcome.read(outcome).failed)

    def _write_labels(self, name: str, asked: LabelFormat, *, renewed: bool) -> None:
        """In the format asked for, and in those of earlier calls, which would else be out of date."""
        row = self.rows[name]
        for form, suffix in SUFFIXES.items():
            file = row.stem + suffix
            written = file in self.files.written and (self.out / file).exists()
            if renewed if written else form == asked:
                with scratch_file(self.store) as new:
                    if not write_label_file(new, form, self._analysed(row), self.settings):
                        self.files.withdraw(file)
                        continue
                    self.files.put(file, new, corrections_stay=True)
                if self.files.is_unchanged(file):
                    self.labels_written.append(self.out / file)

    def _analysed(self, row: Row) -> Analysed:
        return Analysed(row.path, self.store / row.outcome, self.detectors[row.model])

    def _write_survey(self, given: Sequence[Answer], *, for_raven: bool) -> dict[str, Totals]:
        analysed = {name: self._analysed(row) for name, row in self.rows.items()}
        answers = answers_for(given, {name: row.path for name, row in self.rows.items()})
        with scratch_file(self.store) as new:
            totals = write_survey(new, analysed, self.settings, answers, for_raven=for_raven)
            self.survey_files = self.files.put_all(new, self.survey_files, [WHOLE_RAVEN_TABLE])
        self.labels_written += [self.out / WHOLE_RAVEN_TABLE] if self.files.is_unchanged(WHOLE_RAVEN_TABLE) else []
        return totals

    def _save(self) -> None:
        models = {row.model: self.detectors[row.model] for row in self.rows.values()}
        index = {"format": FORMAT, "rows": self.rows, "models": models, "files": self.files.written}
        write_text(self.store / INDEX, json.dumps(index | {"cutoffs": self.cutoffs, "survey_files": self.survey_files}))

    def _tell(self, current: set[str], replaced: list[str]) -> None:
        earlier = [row for name, row in self.rows.items() if name not in current]
        if earlier:
            log.info(f"The tables also keep {len(earlier):,} file(s) from earlier calls.")
        if other := sum(row.model != self.detector.name for row in earlier):
            log.info(
                f"note: another model analysed {other:,} of them, as {SUMMARY} shows. Name their audio to renew them."
            )
        if replaced:
            log.info(
                f"note: {len(replaced):,} file(s) now hold other audio, which replaces their rows: {some(replaced)}. "
                "Give each site's recordings a folder of their own."
            )
        if edited := [str(path) for path in self.files.left_alone]:
            log.info(f"note: {len(edited):,} label file(s) are not as soundfold wrote them, and stay: {some(edited)}.")
        for path in self.files.set_aside:
            log.info(f"note: a table was edited or is from an earlier version, and is kept as {path}.")

    def _migrate(self) -> None:
        """Format 1 noted only which outcome each label file was written from. Writing it again shows any edit."""
        records = {form: self.store / f"written.{form}" for form in ("tsv", *SUFFIXES)}
        for form, record in sorted(records.items(), key=lambda item: item[1].exists() and item[1].stat().st_mtime):
            written = {name: file for name, file in read_json(record, {}).items() if (self.store / file).exists()}
            for name, stem in distinct_stems(list(written)).items():
                self.rows[name] = Row("", "", stem, written[name], UNKNOWN_MODEL)
                seconds, detections, problem, *_ = Outcome.read(self.store / written[name])
                if form in SUFFIXES and not problem:
                    with scratch_file(self.store) as original:
                        as_then = Detector("", (), self.detector.top_hz)
                        write_labels(original, form, detections, seconds=seconds, detector=as_then)
                        self.files.adopt(stem + SUFFIXES[form], original)
        found = {each[2] for row in self.rows.values() for each in Outcome.read(self.store / row.outcome).detections}
        self.detectors[UNKNOWN_MODEL] = Detector(UNKNOWN_MODEL, sorted(found), self.detector.top_hz)


def _fingerprint(path: str) -> str:
    """Of the size, start, middle and end, as hashing hundreds of hours would read them twice."""
    size = os.path.getsize(path)
    state = xxhash.xxh3_64(seed=size)
    with open(path, "rb") as file:
        for start in (0, size // 2, max(0, size - FINGERPRINT_BYTES)):
            file.seek(start)
            state.update(file.read(FINGERPRINT_BYTES))
    return state.hexdigest()
