rule fit:
    """One (dataset, method, parameters, seed). Its checkpoint is no output, or a retry would lose it."""
    input:
        PLAN.fits.inputs if workflow.is_main_process else fit_inputs_on_node,
    output:
        "results/fits/{key}/model.safetensors",
        "results/fits/{key}/embeddings.parquet",
        "results/fits/{key}/history.parquet",
        "results/fits/{key}/provenance.json",
    log:
        "logs/fit/{key}.log",
    wildcard_constraints:
        key=SHALLOW_KEY,
    group:
        PLAN.fits.group
    conda:
        ENVIRONMENT
    threads: PLAN.fits.threads
    resources:
        mem_mb=PLAN.fits.mem_mb,
        runtime=PLAN.fits.runtime,
    params:
        spec=PLAN.fits.spec,
        options=PLAN.fits.options,
    shell:
        "run_job fit {params.spec:q} {params.options:q} > {log:q} 2>&1"


use rule fit as fit_deep with:
    wildcard_constraints:
        key=DEEP_KEY,
    resources:
        mem_mb=PLAN.fits.mem_mb,
        runtime=PLAN.fits.runtime,
        gpu=PLAN.fits.gpu,
