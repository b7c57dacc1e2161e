# These go first, so that the long trainings can all start early.


rule render:
    input:
        job_inputs,
    output:
        receipt=receipt("render"),
    log:
        job_log("render"),
    priority: 1
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=job_memory,
        runtime=job_minutes,
    params:
        spec=job_spec,
        title=job_title,
    message:
        "{params.title}"
    script:
        "../../scripts/render.py"


rule features:
    input:
        job_inputs,
    output:
        receipt=receipt("features"),
    log:
        job_log("features"),
    priority: 1
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=job_memory,
        runtime=job_minutes,
    params:
        spec=job_spec,
        title=job_title,
    message:
        "{params.title}"
    script:
        "../../scripts/features.py"


rule normalizer:
    input:
        job_inputs,
    output:
        receipt=receipt("normalizer"),
    log:
        job_log("normalizer"),
    priority: 1
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=job_memory,
        runtime=job_minutes,
    params:
        spec=job_spec,
        title=job_title,
    message:
        "{params.title}"
    script:
        "../../scripts/normalizer.py"


rule export:
    input:
        job_inputs,
    output:
        receipt=receipt("export"),
    log:
        job_log("export"),
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=job_memory,
        runtime=job_minutes,
    params:
        spec=job_spec,
        title=job_title,
    message:
        "{params.title}"
    script:
        "../../scripts/export.py"
