from soundfold.jobs import perform
from soundfold.stages.collect import collect_detections

perform(collect_detections, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
