"""Filling the pages' templates. Whatever is put into one stays text."""

from collections.abc import Callable, Mapping
from typing import Any

from soundfold.core.progress import duration
from soundfold.core.source import PACKAGE

BASE = "evaluation/report/base.html"


def rendered(template: str, filters: Mapping[str, Callable[..., str]] = {}, **values: Any) -> str:
    """`template` is a path within the package."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters, duration=duration, number="{:,}".format)
    return environment.get_template(template).render(values)
