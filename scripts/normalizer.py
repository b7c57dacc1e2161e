from soundfold.jobs import perform
from soundfold.stages.normalizer import compute_normalizer

perform(compute_normalizer, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
