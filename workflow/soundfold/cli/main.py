"""The commands and their options."""

import io
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from soundfold import __version__
from soundfold.cli import options
from soundfold.core.errors import InputError, not_installed
from soundfold.core.layout import DETECTIONS, SURVEY_PAGE
from soundfold.core.machine import ONE_THREAD, usable_cores
from soundfold.core.progress import show_on_console

app = typer.Typer(
    help="From labelled recordings to scores that can be trusted and a model that can be used.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
ConfigFiles = Annotated[list[Path] | None, typer.Option("--configfile", help="By default, ./config.yaml.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"soundfold {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    pass


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Your recordings with their labels. Nothing is written there.")],
    preset: Annotated[str | None, typer.Option(help="task1, task2, task3, tagging, singing or singer.")] = None,
    name: Annotated[str | None, typer.Option(help="The task's name. By default, the folder's.")] = None,
    files: Annotated[str | None, typer.Option(help="The table of files, of several or under another name.")] = None,
    events: Annotated[str | None, typer.Option(help="The table of events, likewise.")] = None,
    examples: Annotated[str | None, typer.Option(help="Example clips or marked events, as for search.")] = None,
    verdicts: Annotated[str | None, typer.Option(help="The folder that you put tables of verdicts into.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="The one system to train. With only examples and verdicts, the search's.")
    ] = None,
    tier: options.Tier = None,
    file_column: options.FileColumn = None,
    onset_column: options.OnsetColumn = None,
    offset_column: options.OffsetColumn = None,
    duration_column: options.DurationColumn = None,
    label_column: options.LabelColumn = None,
    group_column: options.GroupColumn = None,
    fold_column: options.FoldColumn = None,
    time_unit: options.TimeUnit = None,
    channel: options.Channel = None,
    label_map: options.LabelMap = None,
    ignore: options.Ignore = None,
    merge_label_files: options.MergeLabelFiles = False,
    trust_detections: options.TrustDetections = False,
    min_confidence: options.MinConfidence = None,
) -> None:
    """Look at a folder, and write a config.yaml here that suits it."""
    from soundfold.cli.init import write_config

    write_config(folder, preset=preset, name=name, encoder=encoder, data=options.data_settings(context.params))


@app.command()
def check(
    tasks: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    configfile: ConfigFiles = None,
) -> None:
    """List every problem in the config and the data, then what the data holds."""
    from soundfold.cli.check import check_tasks

    check_tasks(configfile or [], tasks or [])


@app.command()
def download(
    encoders: Annotated[list[str] | None, typer.Argument(help="By default, those that the config needs.")] = None,
    configfile: ConfigFiles = None,
) -> None:
    """Get pretrained encoders now, so that later runs need no network."""
    from soundfold.cli.download import download_encoders

    download_encoders(configfile or [], encoders or [])


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(
    context: typer.Context,
    snakemake_log: Annotated[bool, typer.Option("--snakemake-log", help="Show every job, as Snakemake does.")] = False,
) -> None:
    """Run the workflow here, on all cores. Takes any Snakemake targets and options, such as -n."""
    from soundfold.cli.run import run_workflow

    run_workflow(context.args, snakemake_log=snakemake_log)


@app.command()
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A bundle, such as results/<task>/models/<system>.")],
    audio: Annotated[list[Path], typer.Argument(help="Files or folders.")],
    out: Annotated[Path, typer.Option(help="The folder for the tables, survey.html and label files.")],
    form: Annotated[
        Literal["tsv", "raven", "audacity", "textgrid", "page"],
        typer.Option("--format", help="Label files for a program, or a page to review the best detections."),
    ] = "tsv",
    cores: options.Cores = None,
    verdicts: options.Verdicts = None,
    threshold: Annotated[
        list[str] | None, typer.Option(help="The least confidence: 0.7 for all classes, or wren=0.9. Repeatable.")
    ] = None,
    bouts: Annotated[float | None, typer.Option(help="Join a class's detections up to so many seconds apart.")] = None,
    time_zone: options.TimeZone = None,
    clock_zone: options.ClockZone = None,
    time_format: options.TimeFormat = None,
    site_pattern: options.SitePattern = None,
    occasion_days: options.OccasionDays = 1,
    with_audio: Annotated[bool, typer.Option("--audio/--no-audio", help="Whether survey.html holds clips.")] = True,
) -> None:
    """Find a model's classes in new recordings. A second run analyses only what is new, whatever the thresholds."""
    _one_thread_each()
    from soundfold.survey.batch import predict_files

    settings = options.survey_settings(context.params | {"audio": with_audio})
    cores, labels = cores or usable_cores(), "tsv" if form == "page" else form
    totals = predict_files(model, audio, out, form=labels, cores=cores, settings=settings, verdicts=verdicts or [])
    print(f"{totals} See {out / SURVEY_PAGE} and {out / DETECTIONS}.")
    if form == "page":
        _review_the_best(out, verdicts or [], cores)
    if totals.problems:
        raise InputError(*totals.problems)


@app.command()
def search(
    context: typer.Context,
    examples: Annotated[Path, typer.Argument(help="A folder of clips for each class, or a few marked events.")],
    audio: Annotated[list[Path], typer.Argument(help="Files or folders.")],
    out: Annotated[Path, typer.Option(help="The folder for detections.tsv. It keeps the embeddings too.")],
    encoder: Annotated[
        str | None, typer.Option(help="yamnet, whisper, birdnet or perch. By default the last search's, or yamnet.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=100_000, help="How many hits of each class.")] = 100,
    form: Annotated[Literal["tsv", "page"], typer.Option("--format", help="page also writes review.html.")] = "tsv",
    cores: options.Cores = None,
    verdicts: options.Verdicts = None,
    tier: options.Tier = None,
    label_column: options.LabelColumn = None,
    label_map: options.LabelMap = None,
    channel: options.Channel = None,
    time_zone: options.TimeZone = None,
    clock_zone: options.ClockZone = None,
    time_format: options.TimeFormat = None,
    site_pattern: options.SitePattern = None,
    occasion_days: options.OccasionDays = 1,
) -> None:
    """Rank the places in unlabelled audio that sound like a few examples. It needs no config."""
    _one_thread_each()
    from soundfold.config.task import Data
    from soundfold.survey.search import search_files

    data = Data(**options.data_settings(context.params | {"examples": None, "verdicts": None}))
    settings, cores = options.survey_settings(context.params | {"audio": True}), cores or usable_cores()
    totals = search_files(
        examples,
        audio,
        out,
        encoder=encoder,
        top=top,
        cores=cores,
        data=data,
        settings=settings,
        verdicts=verdicts or [],
    )
    print(f"{totals} See {out / DETECTIONS}.")
    if form == "page":
        _review_the_best(out, verdicts or [], cores)
    else:
        print(f"To listen to the best, and say which are right: soundfold review {shlex.quote(str(out))}")
    if totals.problems:
        raise InputError(*totals.problems)


def _review_the_best(folder: Path, verdicts: list[Path], cores: int) -> None:
    from soundfold.config.survey import Picking
    from soundfold.survey.rounds import review_folder

    print(review_folder(folder, folder, Picking(choose="best", count=100), verdicts=verdicts, cores=cores))


@app.command()
def clips(
    found: Annotated[Path, typer.Argument(help="A folder that predict wrote.")],
    out: Annotated[Path, typer.Option(help="A new folder, which gets one for each class.")],
    count: Annotated[int, typer.Option(min=1, help="How many of each class.")] = 10,
    choose: Annotated[Literal["best", "sample"], typer.Option(help="The most confident, or a random sample.")] = "best",
    margin: Annotated[float, typer.Option(min=0, max=600, help="Seconds before and after each detection.")] = 1,
) -> None:
    """Export detections as audio files."""
    from soundfold.survey.clips import TABLE, export_clips

    print(f"Wrote {export_clips(found, out, count=count, choose=choose, margin=margin)} clip(s). See {out / TABLE}.")


@app.command()
def review(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="A task, or a folder that search or predict wrote.")],
    out: Annotated[
        Path | None, typer.Option(help="By default that folder, or data.verdicts. Nothing there is overwritten.")
    ] = None,
    form: Annotated[
        Literal["page", "raven", "audacity", "textgrid"] | None,
        typer.Option("--format", help="By default page, but raven for a task without data.verdicts."),
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, help="How many. By default 50, or for visits 200.")] = None,
    choose: Annotated[
        Literal["best", "uncertain", "spread", "visits"] | None,
        typer.Option(
            help="The most confident, the least certain, an even sample, or the best of each site and visit. "
            "By default uncertain, but best for a search."
        ),
    ] = None,
    classes: Annotated[list[str] | None, typer.Option("--class", help="Only this class. Repeatable.")] = None,
    sites: Annotated[list[str] | None, typer.Option("--site", help="Only this site. Repeatable.")] = None,
    dates: Annotated[
        list[str] | None, typer.Option("--date", help="Only 2026-04-12, or 2026-04-12..2026-04-30. Repeatable.")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(help="site or date: let each take turns. Repeatable.")] = None,
    verdicts: options.Verdicts = None,
    system: Annotated[str | None, typer.Option(help="By default, the task's first.")] = None,
    cores: options.Cores = None,
    configfile: ConfigFiles = None,
) -> None:
    """Export the detections most worth a listen, to be answered or corrected, and trained on."""
    _one_thread_each()
    from soundfold.config.base import explained
    from soundfold.config.survey import Picking

    with explained("options"):
        picking = Picking.model_validate({key: own for key in Picking.model_fields if (own := context.params[key])})
    folder, cores = Path(source), cores or usable_cores()
    if (folder / DETECTIONS).exists() or (os.sep in source and folder.is_dir()):
        from soundfold.survey.rounds import review_folder

        print(review_folder(folder, out or folder, picking, form=form or "page", verdicts=verdicts or [], cores=cores))
    else:
        from soundfold.cli.review import review_task

        print(
            review_task(
                configfile or [], source, out, picking, system=system, form=form, verdicts=verdicts or [], cores=cores
            )
        )


@app.command()
def score(
    context: typer.Context,
    reference: Annotated[Path, typer.Argument(help="A list of events, labels or tags, or a folder of label files.")],
    estimate: Annotated[Path, typer.Argument(help="A system's output, likewise, or predict's folder.")],
    collar: Annotated[float, typer.Option(help="Seconds by which a boundary may be off.")] = 0.5,
    offsets: Annotated[bool, typer.Option(help="Whether offsets must match too.")] = False,
    offset_share: Annotated[float, typer.Option(help="An offset may also be off by this share of the length.")] = 0.5,
    segment: Annotated[float, typer.Option(help="The length of a segment in seconds.")] = 1.0,
    average: Annotated[Literal["pooled", "classes"], typer.Option(help="DCASE2017 task 2 uses classes.")] = "pooled",
    by_class: Annotated[bool, typer.Option(help="Whether to print each class's scores instead.")] = False,
    label_map: options.LabelMap = None,
    min_confidence: options.MinConfidence = None,
    merge_overlaps: Annotated[
        bool, typer.Option("--merge-overlaps", help="Join overlapping events of one class.")
    ] = False,
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", help="Keep S and s apart.")] = False,
    unlabelled: Annotated[
        Literal["skip", "negative"], typer.Option(help="What a recording without a file in a reference folder is.")
    ] = "skip",
    tier: options.Tier = None,
    file_column: options.FileColumn = None,
    onset_column: options.OnsetColumn = None,
    offset_column: options.OffsetColumn = None,
    duration_column: options.DurationColumn = None,
    label_column: options.LabelColumn = None,
    time_unit: options.TimeUnit = None,
    only: Annotated[
        Literal["both", "reference", "estimate"], typer.Option(help="The side that the tier, columns and unit are for.")
    ] = "both",
    channel: options.Channel = None,
    ignore: options.Ignore = None,
    merge_label_files: options.MergeLabelFiles = False,
    trust_detections: options.TrustDetections = False,
) -> None:
    """Score any system's output against a reference, and print a tab-separated table."""
    from soundfold.cli.score import print_scores

    scoring = {"segment_seconds": segment, "collar": collar, "offsets": offsets, "offset_share": offset_share}
    data = options.data_settings(context.params)
    print_scores(
        reference, estimate, scoring=scoring | {"average": average}, data=data, described=only, by_class=by_class
    )


@app.command()
def prune(
    configfile: ConfigFiles = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only say what would go.")] = False,
) -> None:
    """Delete intermediate files that neither the config nor any result needs. Results and your data stay."""
    from soundfold.cli.prune import prune_store

    prune_store(configfile or [], dry_run=dry_run)


@app.command()
def reset_folds(
    tasks: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
) -> None:
    """Forget the generated folds, so that the next run makes them afresh, as it would in a new folder."""
    from soundfold.cli.folds import forget_folds

    forget_folds(tasks or [])


def _one_thread_each() -> None:
    """Files run side by side instead."""
    os.environ.update(ONE_THREAD | os.environ)


def main() -> None:
    """Run the command. Bad input ends it with a message and no traceback."""
    show_on_console()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label must not fail in an ASCII terminal
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"soundfold: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"soundfold: {not_installed(error)}")
