"""Two models of your own. Name one in a config:

settings:
  forest: {model: {type: own, file: examples/own_models.py, function: forest}}

`shape` is (context frames, values in a frame). `outputs` is the number of logits that a network must give.
"""

from typing import Any


def forest(shape: tuple[int, int], outputs: int, seed: int) -> Any:
    """A scikit-learn classifier, which gets each frame and its context as one row."""
    from sklearn.ensemble import ExtraTreesClassifier

    return ExtraTreesClassifier(30, min_samples_leaf=10, random_state=seed)


def network(shape: tuple[int, int], outputs: int, seed: int) -> Any:
    """A Keras model from frames of `shape` to `outputs` logits."""
    import keras

    keras.utils.set_random_seed(seed)
    layers = keras.layers
    return keras.Sequential(
        [keras.Input(shape), layers.Conv1D(32, 3, activation="relu"), layers.Flatten(), layers.Dense(outputs)]
    )
