from soundfold.jobs import perform
from soundfold.stages.export import export_data

perform(export_data, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
