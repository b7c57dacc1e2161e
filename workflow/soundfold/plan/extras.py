"""Results beside the cross-validation: the thesis table, submissions, exported data and new recordings."""

import os

from soundfold.audio.twins import same_sound
from soundfold.config.task import Alien, Predict
from soundfold.data.alien import alien_recordings
from soundfold.detection.analysis import find_audio, next_attempt, outcome_name
from soundfold.digests import digest, source_digest
from soundfold.errors import some
from soundfold.layout import memory, stored
from soundfold.plan import costs
from soundfold.plan.batches import batches
from soundfold.plan.graph import Job, Made
from soundfold.plan.rows import Rows
from soundfold.plan.splits import random_frame_split
from soundfold.plan.task import TaskPlan
from soundfold.progress import log

BYTES_A_SECOND = 32_000  # a guess at audio's length from its size, between MP3 and WAV


def protocols(plan: TaskPlan) -> Made:
    split = random_frame_split(plan.rows)
    names = plan.task.families.get("thesis") or filter(plan.models.is_trained, plan.task.systems)
    systems = {name: plan.models.system(split, name) for name in names}
    leaky = {name: plan.scorers.scores(split, name) for name in systems}
    arguments = {
        "systems": systems,
        "held_out": {name: plan.score_paths(name) for name in systems},
        "leaky": {name: [made.path for made in parts] for name, parts in leaky.items()},
    }
    needs = [*plan.score_jobs(systems), *(made.job for parts in leaky.values() for made in parts)]
    return plan.single("evaluate_protocols", "compare protocols", arguments, needs, with_recordings=True, suffix=".tsv")


def submission(plan: TaskPlan, name: str) -> Made:
    predictions = plan.predictions(name)
    arguments = {
        "predictions": predictions.path,
        "with_times": plan.task.kind != "clips",
        "with_empty_files": plan.task.preset == "task2",
    }
    return plan.single("submit", f"submission of {name}", arguments, [predictions.job], suffix=".txt")


def exported_data(plan: TaskPlan) -> Made:
    return plan.single(
        "export", "export the audio", {"kind": plan.task.kind}, plan.models.features.render_jobs, with_recordings=True
    )


def alien_data(plan: TaskPlan, alien: Alien, name: str) -> Made:
    task, bundle = plan.task, plan.bundle(plan.all_data, name)
    recordings = alien_recordings(task, alien.root, plan.catalogue.classes, memory(task.name) / "audio.json")
    sound = same_sound([each.audio for each in (*plan.all_data.trained, *recordings)], memory(task.name))
    heard = {sound[each.audio.digest] for each in plan.all_data.trained}
    if familiar := [each.name for each in recordings if each.reviewed and sound[each.audio.digest] in heard]:
        log.info(f"{task.name}: note: not scored as alien data, since the model trains on them: {some(familiar)}.")
        recordings = [each._replace(reviewed=()) if each.name in familiar else each for each in recordings]
    rows = Rows(recordings)
    view = (alien.root.name, alien.model_dump(exclude={"root"}))
    path = stored(
        "alien", digest(name, plan.model_digest(name), rows.content, view, task.scoring, source_digest("stages.alien"))
    )
    arguments = {
        "recordings": list(range(len(recordings))),
        "bundle": bundle.path,
        "alien": alien,
        "scoring": task.scoring,
    }
    seconds = sum(10 + each.audio.seconds / 50 for each in recordings)
    return Made(
        path,
        Job(
            "alien",
            f"{task.name}: alien data, {name}",
            {path: arguments},
            rows,
            {},
            [bundle.job],
            1500,
            seconds,
        ),
    )


def detections(plan: TaskPlan, predict: Predict, name: str) -> Made:
    task, bundle, audio = plan.task, plan.bundle(plan.all_data, name), find_audio([predict.root])
    model = digest(plan.model_digest(name), source_digest("stages.predict_new"))
    outcomes = {file: next_attempt(stored("predict_new", outcome_name(model, path))) for file, path in audio.items()}
    seconds = {
        file: 1 + (os.path.getsize(path) if os.path.exists(path) else 0) / BYTES_A_SECOND
        for file, path in audio.items()
    }
    jobs = [
        Job(
            "predict_new",
            f"{task.name}: search {len(batch)} files with {name}",
            {outcomes[file]: {"path": audio[file]} for file in batch},
            Rows([]),
            {"bundle": bundle.path},
            [bundle.job],
            **costs.extracting(4 * sum(map(seconds.__getitem__, batch))),
        )
        for batch in batches(list(audio), list(seconds.values()), plan.models.features.cores)
    ]
    arguments = {
        "outcomes": outcomes,
        "form": predict.format,
        "classes": plan.catalogue.classes[task.kind == "segments" :],
        "top_hz": plan.models.system(plan.all_data, name).features.top_hz,
    }
    return plan.single("collect", f"collect detections of {name}", arguments, jobs)
