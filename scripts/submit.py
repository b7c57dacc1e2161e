from soundfold.jobs import perform
from soundfold.stages.submit import write_submission

perform(write_submission, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
