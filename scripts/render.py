from soundfold.jobs import perform
from soundfold.stages.render import render_audio

perform(render_audio, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
