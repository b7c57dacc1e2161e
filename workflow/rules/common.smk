import sys
from pathlib import Path

# A checkout uses its own library, whatever is installed.
CHECKOUT = Path(str(workflow.current_basedir)).parents[1]
sys.path.insert(0, str(CHECKOUT / "workflow"))

from soundfold.core.layout import RESULTS, STORE
from soundfold.pipeline.adapter import Adapter

flow = Adapter(workflow, config, CHECKOUT)
needs, makes = flow.needs, flow.makes


# What all stages have in common. Each rule that is made from this one runs the Stage of its name in
# soundfold/pipeline/stages, and its inputs are that stage's fields. Inputs and outputs are receipts,
# which stand for products in results/_store.
rule stage:
    output:
        makes("stage"),
    log:
        f"{STORE}/logs/{{task}}/{{system}}/{{fold}}/{{job}}.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=flow.memory,
        runtime=flow.minutes,
    params:
        command=flow.worker_command,
        spec=flow.spec,
        title=flow.title,
    message:
        "{params.title}"
    shell:
        "exec {params.command:q} {params.spec:q} {output:q} {log:q}"
