"""A trained model for one set of classes, and its HDF5 file. The file holds numbers and JSON, never code."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from soundfold.config.base import Kind
from soundfold.features.clock import Clock
from soundfold.features.store import new_hdf5, open_hdf5
from soundfold.models.normalizer import Normalizer
from soundfold.models.probability import Scale


class Weights(NamedTuple):
    form: str  # which function in scoring.py runs them
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]  # what scoring needs besides, and the course of training


class Fitted(NamedTuple):
    classes: tuple[str, ...]
    kind: Kind
    normalizer: Normalizer
    weights: Weights

    def scale(self, clock: Clock) -> Scale:
        return Scale(self.classes, self.kind, self.weights.facts.get("log", False), clock)

    def save(self, path: Path) -> None:
        about = {"classes": self.classes, "kind": self.kind, "form": self.weights.form, "facts": self.weights.facts}
        with new_hdf5(path) as file:
            file["about"] = json.dumps(about)
            file["mean"], file["std"] = self.normalizer
            group = file.create_group("weights")
            for name, array in self.weights.arrays.items():
                group[name] = array

    @classmethod
    def load(cls, path: Path) -> "Fitted":
        with open_hdf5(path) as file:
            about = json.loads(file["about"][()])
            weights = Weights(
                about["form"], {name: array[()] for name, array in file["weights"].items()}, about["facts"]
            )
            return cls(tuple(about["classes"]), about["kind"], Normalizer(file["mean"][()], file["std"][()]), weights)
