from soundfold.jobs import perform
from soundfold.stages.features import compute_features

perform(compute_features, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
