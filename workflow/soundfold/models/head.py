"""A light head for an encoder's embeddings: logistic regression, which trains in seconds."""

import warnings
from typing import Annotated, ClassVar, Literal

import numpy as np
import scipy
from pydantic import Field

from soundfold.config.base import Positive
from soundfold.core.kinds import Kind
from soundfold.core.machine import Cost
from soundfold.core.progress import progress
from soundfold.models.learner import Fitted, Learner, Weights
from soundfold.models.likeness import EVEN, LOGITS, Likeness
from soundfold.models.scorer import Scorer, frame_scorer, probabilities_of
from soundfold.models.targets import UNKNOWN, claimed
from soundfold.models.training_set import TrainingSet

MOST_EXAMPLES, MOST_OF_A_STATE = 30_000, 5000  # of all classes; and for events, with a class and without it
USUAL_CLIPS = 0.9  # the share of training clips that are pooled whole
MOST_POOLED_FRAMES, MOST_FRAMES_FOR_A_TAG = 600, 12  # a tag's sound may be brief, and is lost among many frames
NEVER = -20.0  # the logit of what training never showed
UNHEARD = "_without_validation"  # ends the names of the weights that tuning may ask about the validation data
WEAK_WEIGHT = 0.3  # of an unlabelled frame, against a labelled one
UNUSUAL_POSITIVES, USUAL_NEGATIVES = 0.25, 0.9  # shares
# For a class with hand-picked stretches alone:
FEW_WEIGHT = 200  # the least that all its frames have together
HARD_FRAMES, EASY_FRAMES = 1000, 500
TAG_REGULARISATION, TAG_SHARPNESS, TAG_ITERATIONS = 20, 2.0, 100


class Head(Learner):
    """It sees a frame and the mean of those around it, or of a clip the mean and the maximum."""

    type: Literal["head"] = "head"
    regularisation: Positive = 200
    reach: Annotated[int, Field(ge=0, le=500)] = 2
    scaling: Literal["common", "each"] = "common"

    libraries: ClassVar[tuple[str, ...]] = ("sklearn.linear_model",)
    hears_unlabelled: ClassVar[bool] = True

    @property
    def margin(self) -> int:
        return self.reach

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        """It is fitted twice, as with few labels none can be spared for validation alone."""
        lengths = np.diff(np.vstack([training.stretches, validation.stretches]))
        span = min(
            MOST_POOLED_FRAMES if kind.exclusive else MOST_FRAMES_FOR_A_TAG,
            int(np.quantile(lengths, USUAL_CLIPS, method="higher")),
        )
        scale = self._scale(training)
        weak = self._examples([training.unlabelled], kind, span)[0] * scale if training.unlabelled else None
        arrays: dict[str, np.ndarray] = {}
        for suffix, sets in {UNHEARD: [training], "": [training, validation]}.items():
            if not suffix or len(validation.labelled):
                inputs, targets, picked = self._examples(sets, kind, span)
                inputs *= scale
                rows = (
                    self._exclusive(inputs, targets) if kind.exclusive else self._apart(inputs, targets, picked, weak)
                )
                arrays |= {f"kernel{suffix}": (rows[:, :-1] * scale).T, f"bias{suffix}": rows[:, -1]}
        return Weights("head", arrays, {"span": span})

    def fit_to_tags(self, training: TrainingSet) -> Weights:
        """A logistic regression on each file's soft maximum, which scikit-learn does not have."""
        files, scale, size = training.rows_by_file(), self._scale(training)[:, None], training.frames.shape[1]
        starts, targets = np.array([0, *(rows[0] for rows in files[1:])]), training.targets
        file_of = np.repeat(np.arange(len(files)), np.diff(starts, append=len(targets)))
        holds = np.logical_or.reduceat(claimed(targets), starts)
        counted = np.where(holds[file_of], claimed(targets), targets == 0)
        frames = np.add.reduceat(counted, starts, dtype=np.float32)

        def around(values: np.ndarray) -> np.ndarray:
            return scipy.ndimage.uniform_filter1d(values, 2 * self.reach + 1, axis=0, mode="constant")

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = np.split(flat.reshape(2 * size + 1, -1).astype(np.float32), [-1])
            own, nearby = np.hsplit(training.frames @ np.hstack(np.split(weights * scale, 2)), 2)
            sharpened = np.where(counted, TAG_SHARPNESS * (own + around(nearby) + bias), -1e3)
            highest = np.maximum.reduceat(sharpened, starts)
            totals = np.add.reduceat(shares := np.exp(sharpened - highest[file_of]), starts)
            pooled = (highest + np.log(totals / np.maximum(frames, 1))) / TAG_SHARPNESS
            errors = shares * ((scipy.special.expit(pooled) - holds) * (frames > 0) / totals)[file_of]
            slopes = np.vstack(np.hsplit(training.frames.T @ np.hstack([errors, around(errors)]), 2)) * scale
            loss = np.logaddexp(0, np.where(holds, -pooled, pooled))[frames > 0].sum(dtype=np.float64)
            gradient = np.vstack([slopes + TAG_REGULARISATION * weights, errors.sum(axis=0)])
            return loss + TAG_REGULARISATION / 2 * np.square(weights).sum(), gradient.ravel().astype(np.float64)

        start, options = np.zeros((2 * size + 1) * targets.shape[1]), {"maxiter": TAG_ITERATIONS}
        best = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
        rows = best.reshape(2 * size + 1, -1).astype(np.float32)
        return Weights("head", {"kernel": rows[:-1] * scale, "bias": rows[-1]}, {"span": 1})

    def scorer(self, model: Fitted) -> Scorer:
        return self._scorer(model, "")

    def validation_scorer(self, model: Fitted) -> Scorer:
        return self._scorer(model, UNHEARD if f"bias{UNHEARD}" in model.weights.arrays else "")

    def cost(self, frames: float, size: int, classes: int) -> Cost:
        examples = min(frames, 3 * MOST_EXAMPLES)
        return Cost(600 + (1.3 * frames + 5 * examples) * 4 * size / 2**20, 3 + classes * examples / 30_000)

    def _scale(self, data: TrainingSet) -> np.ndarray:
        # A unit that is nearly always off has a tiny deviation. Scaled by that, it would drown the others.
        std = data.normalizer.std
        live = std[std != 1] if (std != 1).any() else std
        return np.tile(std / np.sqrt(np.mean(live**2)) if self.scaling == "common" else np.ones_like(std), 2)

    def _scorer(self, model: Fitted, suffix: str) -> Scorer:
        kernel, bias = (model.weights.arrays[name + suffix] for name in ("kernel", "bias"))
        kind, span, (first, second) = model.kind, model.weights.facts["span"], np.split(kernel, 2)

        def of_frames(frames: np.ndarray) -> np.ndarray:
            values = model.normalizer.apply(frames)
            around = scipy.ndimage.uniform_filter1d(values @ second, 2 * self.reach + 1, axis=0, mode="nearest")
            return probabilities_of(values @ first + around + bias, kind)

        def of_clips(frames: np.ndarray) -> np.ndarray:
            """Each frame gets the score of the clip around it, so a long recording has many."""
            values, width = model.normalizer.apply(frames), min(span, len(frames))
            means = scipy.ndimage.uniform_filter1d(values @ first, width, axis=0)
            logits = means + scipy.ndimage.maximum_filter1d(values, width, axis=0) @ second + bias
            centres = np.arange(len(frames)).clip(width // 2, len(frames) - 1 - (width - 1) // 2)
            return (
                scipy.special.log_softmax(logits[centres], axis=1)
                if kind.exclusive
                else scipy.special.expit(logits[centres])
            )

        if kind.timed:
            return frame_scorer(of_frames, reach=self.reach)
        return frame_scorer(of_clips, reach=span, log=kind.exclusive)

    def _examples(self, sets: list[TrainingSet], kind: Kind, span: int) -> tuple[np.ndarray, ...]:
        """Inputs of [examples, 2 * size], their targets, and whether each was hand-picked."""
        inputs, targets, picked, total = [], [], [], sum(len(each.labelled) for each in sets)
        for own in sets:
            is_picked = own.is_picked
            if kind.timed:
                rows = self._sampled_rows(own, MOST_EXAMPLES / total)
                lags = range(-self.reach, self.reach + 1)
                inputs.append(np.hstack([own.frames[rows], sum(own.frames[rows + lag] for lag in lags) / len(lags)]))
                targets.append(own.targets[rows])
                picked.append(is_picked[rows])
            else:
                clips = [slice(max(start, min(first, stop - span)), min(stop, first + span))
                         for start, stop in own.stretches for first in range(start, stop, span)]  # fmt: skip
                inputs += [np.hstack([own.frames[each].mean(axis=0), own.frames[each].max(axis=0)]) for each in clips]
                targets += [own.targets[each].max(axis=0) for each in clips]
                picked.append(is_picked[[each.start for each in clips]])
        known = (np.vstack(targets) != UNKNOWN).any(axis=1)
        return np.vstack(inputs)[known], np.vstack(targets)[known], np.concatenate(picked)[known]

    def _sampled_rows(self, data: TrainingSet, share: float) -> np.ndarray:
        """A share of the labelled rows, and all that are hand-picked or of a rare class."""
        rows, rng = data.labelled, np.random.default_rng(self.seed)
        active = data.targets[rows] == 1
        wanted = MOST_EXAMPLES / active.shape[1] / np.maximum(1, active.sum(axis=0))
        drawn = rng.random(len(rows)) < np.maximum(share, (active * wanted).max(axis=1))
        return rows[drawn | (data.is_picked[rows] & (data.is_picked.sum() <= MOST_EXAMPLES))]

    def _exclusive(self, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[classes, weights and bias]"""
        labels, rows = targets.argmax(axis=1), np.zeros((targets.shape[1], inputs.shape[1] + 1), np.float32)
        seen, rows[:, -1] = np.unique(labels), NEVER
        rows[seen[0]] = 0
        if len(seen) > 1:
            fitted = self._regression(inputs, labels)
            rows[seen[-len(fitted) :]] = fitted  # of two classes, the first stays at 0
        return rows

    def _apart(
        self, inputs: np.ndarray, targets: np.ndarray, picked: np.ndarray, weak: np.ndarray | None
    ) -> np.ndarray:
        """[classes, weights and bias], each class on the frames that were reviewed for it."""
        rows, rng = np.zeros((targets.shape[1], inputs.shape[1] + 1), np.float32), np.random.default_rng(self.seed)
        likeness, claims = None, (targets == 1).any(axis=1)
        for row, column in progress(zip(rows, targets.T, strict=True), len(rows), "classes"):
            on, off = (_drawn(rng.permutation(np.flatnonzero(column == state)), picked) for state in (1, 0))
            if weak is not None and len(on) and picked[column != UNKNOWN].all():
                others = inputs[rng.permutation(np.flatnonzero((column == UNKNOWN) & claims))[:HARD_FRAMES]]
                likeness = likeness or Likeness(np.hsplit(weak, 2)[0])
                row[:] = self._from_few(inputs[on], inputs[off], others, weak, likeness)
                continue
            if not (len(on) and len(off)):
                row[-1] = NEVER if picked[on].all() else -NEVER
                continue
            chosen = np.concatenate([on, off])
            own, labels, weights = inputs[chosen], column[chosen], np.ones(len(chosen))
            row[:] = self._regression(own, labels)[0]
            if weak is not None:
                hardest = weak[np.argsort(weak @ -row[:-1])[:MOST_OF_A_STATE]]
                more = _unlike_the_class(hardest, inputs[on], inputs[off])
                weights = np.pad(weights, (0, len(more)), constant_values=WEAK_WEIGHT)
                row[:] = self._regression(np.vstack([own, more]), np.pad(labels, (0, len(more))), weights)[0]
        return rows

    def _from_few(
        self, on: np.ndarray, off: np.ndarray, others: np.ndarray, weak: np.ndarray, likeness: Likeness
    ) -> np.ndarray:
        """Hand-picked negatives all resemble the class. The rest come from unlabelled audio and from other classes.

        Either may hold this class too, so what is much like it is spared.
        """
        direction, bias = likeness.to(np.hsplit(on, 2)[0], np.hsplit(off, 2)[0])
        direction = np.tile(direction / 2, 2)  # for a frame, and for the mean around it
        others, alike = others[others @ direction + bias < EVEN], weak @ direction + bias
        hard, easy = np.split(np.argsort(-alike)[(alike >= EVEN).sum() :], [HARD_FRAMES])
        step = 1 + len(easy) // EASY_FRAMES  # a few stand for many, as they hardly move the fit
        parts = [on, off, others, weak[hard], weak[easy[::step]]]
        if not sum((counts := list(map(len, parts)))[1:]):
            return np.append(np.zeros(on.shape[1]), NEVER)
        each = WEAK_WEIGHT * min(1, MOST_OF_A_STATE / len(weak))
        weights = np.repeat([max(1, FEW_WEIGHT / len(on)), 1, WEAK_WEIGHT, each, each * step], counts)
        row = self._regression(np.vstack(parts), np.repeat([1, 0, 0, 0, 0], counts), weights)[0]
        # The likeness rests on means alone, and so is steadier where a yes holds only a scrap of the call.
        return (row + LOGITS * np.append(direction, bias - EVEN)) / 2

    def _regression(self, inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on iterations is part of the recipe
            warnings.filterwarnings("ignore", "The number of unique classes")  # said of one example for each class
            fitted = LogisticRegression(C=1 / self.regularisation, max_iter=200).fit(inputs, labels, weights)
        return np.column_stack([fitted.coef_, fitted.intercept_])


def _drawn(shuffled: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """As many as a regression takes. Up to half of the places go to hand-picked rows first."""
    ahead = picked[shuffled] & (np.cumsum(picked[shuffled]) <= MOST_OF_A_STATE // 2)
    return np.concatenate([shuffled[ahead], shuffled[~ahead]])[:MOST_OF_A_STATE]


def _unlike_the_class(weak: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Unlabelled audio may be full of the class, so frames that resemble it are spared.

    Those lie as near to its mean as its own frames do, and nearer to one of them than the labelled negatives do.
    """
    from sklearn.metrics.pairwise import cosine_similarity

    def nearer(targets: np.ndarray, than: np.ndarray, quantile: float) -> np.ndarray:
        nearness, usual = (cosine_similarity(each, targets).max(axis=1) for each in (weak, than))
        return nearness >= np.quantile(usual, quantile)

    typical = nearer(positives.mean(axis=0)[None], positives, UNUSUAL_POSITIVES)
    return weak[~(typical & nearer(positives, negatives, USUAL_NEGATIVES))]
