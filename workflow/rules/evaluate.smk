rule score:
    """One fit's metrics, from its stored embeddings."""
    input:
        PLAN.scores.inputs,
    output:
        "results/scores/{key}.json",
    log:
        "logs/score/{key}.log",
    group:
        PLAN.scores.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=PLAN.scores.mem_mb,
        runtime=PLAN.scores.runtime,
    params:
        spec=PLAN.scores.spec,
    shell:
        "run_job score {params.spec:q} > {log:q} 2>&1"


rule explain:
    """Significance, drivers and what the components follow, for a model of all of a user's rows."""
    input:
        PLAN.explanations.inputs,
    output:
        "results/explanations/{key}/significance.parquet",
        "results/explanations/{key}/parts.parquet",
        "results/explanations/{key}/loadings.parquet",
        "results/explanations/{key}/variance.parquet",
        "results/explanations/{key}/follows.parquet",
    log:
        "logs/explain/{key}.log",
    wildcard_constraints:
        key=SHALLOW_KEY,
    group:
        PLAN.explanations.group
    conda:
        ENVIRONMENT
    threads: PLAN.explanations.threads
    resources:
        mem_mb=PLAN.explanations.mem_mb,
        runtime=PLAN.explanations.runtime,
    params:
        spec=PLAN.explanations.spec,
        options=PLAN.explanations.options,
    shell:
        "run_job explain {params.spec:q} {params.options:q} > {log:q} 2>&1"


use rule explain as explain_deep with:
    wildcard_constraints:
        key=DEEP_KEY,
    resources:
        mem_mb=PLAN.explanations.mem_mb,
        runtime=PLAN.explanations.runtime,
        gpu=PLAN.explanations.gpu,


rule aggregate:
    """A study's metrics and summaries."""
    input:
        PLAN.tables.inputs,
    output:
        "results/tables/{key}/metrics.parquet",
        "results/tables/{key}/runs.parquet",
        report("results/tables/{key}/summary.csv", category="{key}", subcategory="Tables"),
        report("results/tables/{key}/table.csv", category="{key}", subcategory="Tables"),
        multiext("results/tables/{key}/summary", ".md", ".tex"),
        multiext("results/tables/{key}/table", ".md", ".tex"),
    log:
        "logs/aggregate/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        spec=PLAN.tables.spec,
    shell:
        "run_job aggregate {params.spec:q} > {log:q} 2>&1"


rule answer:
    """Each method's chosen model of a user's tables, and what it found."""
    input:
        PLAN.answers.inputs,
    output:
        directory("results/models/{key}"),
        report("results/tables/{key}/significance.csv", category="{key}", subcategory="Tables"),
        report("results/tables/{key}/parts.csv", category="{key}", subcategory="Tables"),
        report("results/tables/{key}/follows.csv", category="{key}", subcategory="Tables"),
        report("results/tables/{key}/loadings.csv", category="{key}", subcategory="Tables"),
        report("results/tables/{key}/variance.csv", category="{key}", subcategory="Tables"),
    log:
        "logs/answer/{key}.log",
    wildcard_constraints:
        key="[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        spec=PLAN.answers.spec,
    shell:
        "run_job answer {params.spec:q} > {log:q} 2>&1"
