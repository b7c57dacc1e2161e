from soundfold.jobs import perform
from soundfold.stages.report import write_report

perform(write_report, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
