from soundfold.jobs import perform
from soundfold.stages.evaluate import evaluate

perform(evaluate, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
