from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"


rule all:
    input:
        lambda wildcards: plan().default_targets(),


include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/new_audio.smk"
include: "workflow/rules/results.smk"


onstart:
    survive_sigterm()


onsuccess:
    finish()
