"""What each rule's jobs do. A new stage is added to this table, in the order of the pipeline."""

from soundfold.pipeline.stage import Stage
from soundfold.pipeline.stages.evaluation import CompareProtocols, Decide, Evaluate, WriteReport, WriteSubmission
from soundfold.pipeline.stages.features import ExportData, ExtractFeatures, FitNormalizer, Render
from soundfold.pipeline.stages.models import ImportScores, PackBundle, Predict, Train, Tune
from soundfold.pipeline.stages.new_audio import AnalyseAudio, CollectDetections, ExamineAlien

STAGES: dict[str, type[Stage]] = {
    stage.rule: stage
    for stage in (
        Render, ExportData, ExtractFeatures, FitNormalizer, Train, Predict, ImportScores, Tune, Decide, Evaluate,
        CompareProtocols, WriteSubmission, WriteReport, PackBundle, AnalyseAudio, CollectDetections, ExamineAlien,
    )
}  # fmt: skip
