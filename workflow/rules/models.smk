rule train:
    input:
        job_inputs,
    output:
        receipt=receipt("train"),
    log:
        job_log("train"),
    conda:
        "../../envs/train.yaml"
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
        "../../scripts/train.py"


rule predict:
    input:
        job_inputs,
    output:
        receipt=receipt("predict"),
    log:
        job_log("predict"),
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
        "../../scripts/predict.py"


rule bundle:
    input:
        job_inputs,
    output:
        receipt=receipt("bundle"),
    log:
        job_log("bundle"),
    localrule: True
    conda:
        "../../envs/train.yaml"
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
        "../../scripts/bundle.py"


rule predict_import:
    input:
        job_inputs,
    output:
        receipt=receipt("predict_import"),
    log:
        job_log("predict_import"),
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
        "../../scripts/predict_import.py"
