RESULT = f"{RESULTS}/{{task}}/{{name}}"
TASK = r"[^\W_][^/]*"


# Results with fixed names are copies of products in the store. With update(), Snakemake leaves the old
# copy in place, so that what a person edited or added there can be kept.
rule publish:
    input:
        product=flow.product,
        companions=flow.companions,
    output:
        result=report(update(RESULT), category="{task}", labels={"result": "{name}"}),
    log:
        f"{STORE}/logs/{{task}}/publish/{{name}}.log",
    wildcard_constraints:
        task=TASK,
        name=r".+\.(tsv|html|txt)",
    localrule: True
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=100,
        runtime=10,
    params:
        command=flow.job_command,
    message:
        "write {output}"
    shell:
        "{params.command:q} publishing {wildcards.task:q} {wildcards.name:q} 2>&1 | tee {log:q}"


use rule publish as publish_figures with:
    output:
        result=report(
            update(directory(RESULT)),
            patterns=["{figure}.png"],
            category="{task}",
            subcategory="figures",
            labels={"figure": "{figure}"},
        ),
    wildcard_constraints:
        task=TASK,
        name="figures",


use rule publish as publish_normalizer with:
    output:
        result=update(RESULT),
    wildcard_constraints:
        task=TASK,
        name=r".+\.h5",


use rule publish as publish_folder with:
    output:
        result=update(directory(RESULT)),
    wildcard_constraints:
        task=TASK,
        name=r"(models|alien|detections|search)/[^/]+|folds/[^/]+/[^/]+/model|data",
