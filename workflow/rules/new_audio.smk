rule predict_new:
    input:
        job_inputs,
    output:
        receipt=receipt("predict_new"),
    log:
        job_log("predict_new"),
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
        "../../scripts/predict_new.py"


rule collect:
    input:
        job_inputs,
    output:
        receipt=receipt("collect"),
    log:
        job_log("collect"),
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
        "../../scripts/collect.py"


rule alien:
    input:
        job_inputs,
    output:
        receipt=receipt("alien"),
    log:
        job_log("alien"),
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
        "../../scripts/alien.py"
