from soundfold.jobs import perform
from soundfold.stages.train import train

perform(train, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
