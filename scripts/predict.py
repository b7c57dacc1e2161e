from soundfold.jobs import perform
from soundfold.stages.predict import predict

perform(predict, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
