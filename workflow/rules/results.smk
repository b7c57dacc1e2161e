# Results with fixed names are copies of products in the store. A record says of which.


rule publish:
    input:
        result_inputs,
        result_companions,
    output:
        result=f"{RESULTS}/{{task}}/{{name}}",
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
        source=result_source,
        record=result_record,
    message:
        "write {output}"
    shell:
        """
        exec 2>{log:q}
        mkdir -p "$(dirname {params.record:q})"
        rm -f {params.record:q}
        cp {params.source:q} {params.record:q}.partial
        mv {params.record:q}.partial {output.result:q}
        printf %s {params.source:q} >{params.record:q}
        """


rule publish_folder:
    input:
        result_inputs,
    output:
        result=directory(f"{RESULTS}/{{task}}/{{name}}"),
    log:
        f"{STORE}/logs/publish/{{task}}/{{name}}.log",
    wildcard_constraints:
        name=r"(models|alien|detections)/[^/]+|folds/[^/]+/[^/]+/model|data|figures",
    localrule: True
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=100,
        runtime=10,
    params:
        source=result_source,
        record=result_record,
    message:
        "write {output}"
    script:
        "../../scripts/publish_folder.py"
