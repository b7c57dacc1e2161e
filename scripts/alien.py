from soundfold.jobs import perform
from soundfold.stages.alien import examine_alien

perform(examine_alien, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
