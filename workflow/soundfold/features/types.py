"""The types of features. A new one is added to this union."""

from typing import Annotated

from pydantic import Field

from soundfold.features.encoders import Encoder
from soundfold.features.encoders.birdnet import Birdnet
from soundfold.features.encoders.whisper import Whisper
from soundfold.features.encoders.windowed import Described, Perch
from soundfold.features.encoders.yamnet import Yamnet
from soundfold.features.librosa_types import Chroma, ConstantQ, Pcen
from soundfold.features.mel import LogMel, Mfcc
from soundfold.features.speech import SpeechMfcc

AnyExtractor = Annotated[
    LogMel | Mfcc | SpeechMfcc | Pcen | Chroma | ConstantQ | Yamnet | Whisper | Birdnet | Perch | Described,
    Field(discriminator="type"),
]
PUBLISHED: dict[str, Encoder] = {encoder.type: encoder for encoder in (Yamnet(), Whisper(), Birdnet(), Perch())}
