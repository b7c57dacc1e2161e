"""Keras on TensorFlow, set up so that a seed gives the same weights however many cores there are."""

import os

from soundfold.garbage import uncollected

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

with uncollected():
    import keras
    import tensorflow as tf

__all__ = ["keras", "tf"]
