include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        flow.default_targets,


include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/new_audio.smk"
include: "workflow/rules/results.smk"


onstart:
    flow.begin()


onsuccess:
    flow.finish()
