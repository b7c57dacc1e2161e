"""The types of models. A new one is added to this union."""

from typing import Annotated

from pydantic import Field

from soundfold.models.cnn import Cnn
from soundfold.models.gmm import Gmm
from soundfold.models.head import Head
from soundfold.models.mlp import Mlp
from soundfold.models.own import Own
from soundfold.models.score_tables import ScoreTables

AnyLearner = Annotated[Mlp | Gmm | Cnn | Head | Own | ScoreTables, Field(discriminator="type")]
