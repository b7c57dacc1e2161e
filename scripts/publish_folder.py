from soundfold.publishing import publish_folder

publish_folder(snakemake.params.source, snakemake.output.result, snakemake.params.record)
