# Results with fixed names are copies of products in the store. With update(), Snakemake leaves the old
# copy in place, so that what a person edited or added there can be kept.


rule publish:
    input:
        result_inputs,
        result_companions,
    output:
        result=update(f"{RESULTS}/{{task}}/{{name}}"),
    log:
        f"{STORE}/logs/publish/{{task}}/{{name}}.log",
    wildcard_constraints:
        name=r".+\.(tsv|h5|html|txt)",
    localrule: True
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=50,
        runtime=5,
    params:
        python=sys.executable,
    message:
        "write {output}"
    shell:
        "{params.python:q} -m soundfold.publishing {wildcards.task:q} {wildcards.name:q} 2>&1 | tee {log:q}"


use rule publish as publish_folder with:
    output:
        result=update(directory(f"{RESULTS}/{{task}}/{{name}}")),
    wildcard_constraints:
        name=r"(models|alien|detections)/[^/]+|folds/[^/]+/[^/]+/model|data|figures",
