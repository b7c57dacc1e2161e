from soundfold.jobs import perform
from soundfold.stages.decide import decide_all

perform(decide_all, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
