from soundfold.jobs import perform
from soundfold.stages.bundle import pack_bundle

perform(pack_bundle, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
