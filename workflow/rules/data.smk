rule download:
    """One public file, from the mirror or its upstream locations."""
    input:
        PLAN.downloads.inputs,
    output:
        "results/downloads/{key}",
    log:
        "logs/download/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        spec=PLAN.downloads.spec,
        options=PLAN.downloads.options,
    shell:
        "run_job download {params.spec:q} {params.options:q} > {log:q} 2>&1"


rule dataset:
    """One draw of a dataset, or a part that draws are built from."""
    input:
        PLAN.datasets.inputs,
    output:
        "results/data/{key}/data.parquet",
    log:
        "logs/data/{key}.log",
    group:
        PLAN.datasets.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=PLAN.datasets.mem_mb,
        runtime=PLAN.datasets.runtime,
    params:
        spec=PLAN.datasets.spec,
    shell:
        "run_job dataset {params.spec:q} > {log:q} 2>&1"
