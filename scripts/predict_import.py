from soundfold.jobs import perform
from soundfold.stages.predict_import import import_scores

perform(import_scores, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
