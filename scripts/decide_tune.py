from soundfold.jobs import perform
from soundfold.stages.decide_tune import tune_decisions

perform(tune_decisions, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
