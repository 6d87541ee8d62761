rule download:
    """One public file, from the mirror or its upstream locations."""
    input:
        unpack(DOWNLOADS.inputs),
    output:
        "results/downloads/{key}",
    log:
        "logs/download/{key}.log",
    localrule: True
    conda:
        PLAN.environment
    params:
        job=DOWNLOADS.job,
        spec=DOWNLOADS.spec,
    shell:
        "{params.job} --spec {params.spec:q} --output {output:q} > {log:q} 2>&1"


rule dataset:
    """One draw of a dataset, or a part that draws are built from."""
    input:
        unpack(DATASETS.inputs),
    output:
        "results/data/{key}/data.parquet",
    log:
        "logs/data/{key}.log",
    group:
        DATASETS.group
    conda:
        PLAN.environment
    resources:
        mem_mb=DATASETS.mem_mb,
        runtime=DATASETS.runtime,
    params:
        job=DATASETS.job,
        spec=DATASETS.spec,
    shell:
        "{params.job} --spec {params.spec:q} --files {input.files:q} --output {output:q} > {log:q} 2>&1"
