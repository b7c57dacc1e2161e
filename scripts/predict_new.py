from soundfold.jobs import perform
from soundfold.stages.predict_new import analyse_file

perform(analyse_file, spec=snakemake.params.spec, receipt=snakemake.output.receipt, log_file=snakemake.log[0])
