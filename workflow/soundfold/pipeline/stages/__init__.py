"""What each rule's jobs do. A new stage is added to this table, in the order of the pipeline."""

from soundfold.pipeline.stage import Stage
from soundfold.pipeline.stages.bundle import PackBundle
from soundfold.pipeline.stages.evaluation import CompareProtocols, Decide, Evaluate, WriteReport, WriteSubmission
from soundfold.pipeline.stages.features import ExportData, ExtractFeatures, FitNormalizer, Render
from soundfold.pipeline.stages.models import ImportScores, MixScores, Predict, Train
from soundfold.pipeline.stages.new_audio import AnalyseAudio, CollectDetections, ExamineAlien
from soundfold.pipeline.stages.rounds import CompareRounds
from soundfold.pipeline.stages.search import EmbedAudio, SearchAudio
from soundfold.pipeline.stages.tuning import Tune, Weigh
from soundfold.pipeline.stages.verdicts import GiveVerdicts

STAGES: dict[str, type[Stage]] = {
    stage.rule: stage
    for stage in (
        Render, ExportData, ExtractFeatures, FitNormalizer, Train, Predict, ImportScores, Weigh, MixScores, Tune,
        Decide, Evaluate, GiveVerdicts, CompareRounds, CompareProtocols, WriteSubmission, WriteReport, PackBundle,
        AnalyseAudio, CollectDetections, EmbedAudio, SearchAudio, ExamineAlien,
    )
}  # fmt: skip
