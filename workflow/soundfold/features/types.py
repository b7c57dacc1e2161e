"""The types of features. A new one is added to this union."""

from typing import Annotated

from pydantic import Field

from soundfold.features.librosa_types import Chroma, ConstantQ, Pcen
from soundfold.features.mel import LogMel, Mfcc
from soundfold.features.speech import SpeechMfcc

AnyExtractor = Annotated[LogMel | Mfcc | SpeechMfcc | Pcen | Chroma | ConstantQ, Field(discriminator="type")]
