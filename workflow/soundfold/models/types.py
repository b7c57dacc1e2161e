"""The types of models. A new one is added to this union."""

from typing import Annotated

from pydantic import Field

from soundfold.models.cnn import Cnn
from soundfold.models.gmm import Gmm
from soundfold.models.mlp import Mlp
from soundfold.models.own import Own
from soundfold.models.score_tables import ScoreTables

AnyLearner = Annotated[Mlp | Gmm | Cnn | Own | ScoreTables, Field(discriminator="type")]
