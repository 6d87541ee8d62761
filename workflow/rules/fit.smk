rule fit:
    """One (dataset, method, parameters, seed). Its checkpoint is no output, or a retry would lose it."""
    input:
        unpack(FITS.inputs),
    output:
        "results/fits/{key}/model.safetensors",
        "results/fits/{key}/embeddings.parquet",
        "results/fits/{key}/history.parquet",
        "results/fits/{key}/provenance.json",
    log:
        "logs/fit/{key}.log",
    wildcard_constraints:
        key=PLAN.other_keys,
    group:
        FITS.group
    conda:
        PLAN.environment
    threads: FITS.threads
    resources:
        mem_mb=FITS.mem_mb,
        runtime=FITS.runtime,
    params:
        job=FITS.job,
        spec=FITS.spec,
    shell:
        "{params.job} --spec {params.spec:q} --data {input.data:q} --first {input.first:q} "
        "--output {output:q} > {log:q} 2>&1"


use rule fit as fit_deep with:
    wildcard_constraints:
        key=PLAN.gpu_keys,
    resources:
        mem_mb=FITS.mem_mb,
        runtime=FITS.runtime,
        gpu=FITS.gpu,
