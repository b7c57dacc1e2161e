from soundfold.jobs import perform
from soundfold.stages.evaluate_protocols import compare_protocols

perform(compare_protocols, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
