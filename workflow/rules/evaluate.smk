rule score:
    """One fit's metrics, from its stored embeddings."""
    input:
        unpack(SCORES.inputs),
    output:
        "results/scores/{key}.json",
    log:
        "logs/score/{key}.log",
    group:
        SCORES.group
    conda:
        PLAN.environment
    resources:
        mem_mb=SCORES.mem_mb,
        runtime=SCORES.runtime,
    params:
        job=SCORES.job,
        spec=SCORES.spec,
    shell:
        "{params.job} --spec {params.spec:q} --embeddings {input.embeddings:q} --data {input.data:q} "
        "--output {output:q} > {log:q} 2>&1"


rule explain:
    """Significance, drivers and what the components follow, for a model of all of a user's rows."""
    input:
        unpack(EXPLANATIONS.inputs),
    output:
        "results/explanations/{key}/significance.parquet",
        "results/explanations/{key}/parts.parquet",
        "results/explanations/{key}/loadings.parquet",
        "results/explanations/{key}/variance.parquet",
        "results/explanations/{key}/follows.parquet",
        "results/explanations/{key}/samples.parquet",
        "results/explanations/{key}/top_features.parquet",
    log:
        "logs/explain/{key}.log",
    wildcard_constraints:
        key=PLAN.other_keys,
    group:
        EXPLANATIONS.group
    conda:
        PLAN.environment
    threads: EXPLANATIONS.threads
    resources:
        mem_mb=EXPLANATIONS.mem_mb,
        runtime=EXPLANATIONS.runtime,
    params:
        job=EXPLANATIONS.job,
        spec=EXPLANATIONS.spec,
    shell:
        "{params.job} --spec {params.spec:q} --model {input.model:q} --data {input.data:q} "
        "--output {output:q} > {log:q} 2>&1"


use rule explain as explain_deep with:
    wildcard_constraints:
        key=PLAN.gpu_keys,
    resources:
        mem_mb=EXPLANATIONS.mem_mb,
        runtime=EXPLANATIONS.runtime,
        gpu=EXPLANATIONS.gpu,


rule predict:
    """A predictor of a user's labels or outcome, and its score in nested cross-validation."""
    input:
        unpack(PREDICTORS.inputs),
    output:
        "results/models/{key}.safetensors",
        "results/tables/{key}_scores.csv",
        "results/tables/{key}_held_out.csv",
    log:
        "logs/predict/{key}.log",
    wildcard_constraints:
        key="[^/]+/(label_)?predictor",
    conda:
        PLAN.environment
    resources:
        mem_mb=PREDICTORS.mem_mb,
        runtime=PREDICTORS.runtime,
    params:
        job=PREDICTORS.job,
        spec=PREDICTORS.spec,
    shell:
        "{params.job} --spec {params.spec:q} --data {input.data:q} --output {output:q} > {log:q} 2>&1"


rule aggregate:
    """A study's metrics and summaries."""
    input:
        unpack(TABLES.inputs),
    output:
        metrics="results/tables/{key}/metrics.parquet",
        runs="results/tables/{key}/runs.parquet",
        correlations="results/tables/{key}/correlations.parquet",
        summary=[shown("summary"), *multiext("results/tables/{key}/summary", ".md", ".tex")],
        table=[shown("table"), *multiext("results/tables/{key}/table", ".md", ".tex")],
        ranks=multiext("results/tables/{key}/ranks", ".csv", ".md", ".tex"),
    log:
        "logs/aggregate/{key}.log",
    localrule: True
    conda:
        PLAN.environment
    params:
        job=TABLES.job,
    shell:
        "{params.job} --study {input.study:q} --metrics {output.metrics:q} --runs {output.runs:q} "
        "--summary {output.summary:q} --table {output.table:q} --ranks {output.ranks:q} "
        "--correlations {output.correlations:q} > {log:q} 2>&1"


rule answer:
    """Each method's chosen model of a user's tables, and what it found."""
    input:
        unpack(ANSWERS.inputs),
    output:
        models="results/stamps/models/{key}.json",
        chosen="results/tables/{key}/chosen.json",
        samples=shown("sample_scores"),
        tables=[
            shown(name) for name in ("significance", "parts", "loadings", "variance", "follows")
        ],
    log:
        "logs/answer/{key}.log",
    wildcard_constraints:
        key="[^/]+",
    localrule: True
    conda:
        PLAN.environment
    params:
        job=ANSWERS.job,
    shell:
        "{params.job} --study {input.study:q} --models {output.models:q} --tables {output.tables:q} "
        "--chosen {output.chosen:q} --samples {output.samples:q} > {log:q} 2>&1"
