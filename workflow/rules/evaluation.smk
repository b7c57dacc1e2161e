rule decide_tune:
    input:
        job_inputs,
    output:
        receipt=receipt("decide_tune"),
    log:
        job_log("decide_tune"),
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
        "../../scripts/decide_tune.py"


rule decide:
    input:
        job_inputs,
    output:
        receipt=receipt("decide"),
    log:
        job_log("decide"),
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
        "../../scripts/decide.py"


rule evaluate:
    input:
        job_inputs,
    output:
        receipt=receipt("evaluate"),
    log:
        job_log("evaluate"),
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
        "../../scripts/evaluate.py"


rule evaluate_protocols:
    input:
        job_inputs,
    output:
        receipt=receipt("evaluate_protocols"),
    log:
        job_log("evaluate_protocols"),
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
        "../../scripts/evaluate_protocols.py"


rule submit:
    input:
        job_inputs,
    output:
        receipt=receipt("submit"),
    log:
        job_log("submit"),
    localrule: True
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
        "../../scripts/submit.py"


rule report:
    input:
        job_inputs,
    output:
        receipt=receipt("report"),
    log:
        job_log("report"),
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
        "../../scripts/report.py"
