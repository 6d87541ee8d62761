rule figure:
    """One figure of one study."""
    input:
        PLAN.figures.inputs,
    output:
        report("results/figures/{key}.png", category=PLAN.study_of, subcategory="Figures"),
        "results/figures/{key}.pdf",
    log:
        "logs/figure/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        spec=PLAN.figures.spec,
    shell:
        "run_job figure {params.spec:q} > {log:q} 2>&1"


rule page:
    """The self-contained report."""
    input:
        PLAN.pages.inputs,
    output:
        "results/{key}.html",
    log:
        "logs/page/{key}.log",
    wildcard_constraints:
        key="report",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        spec=PLAN.pages.spec,
    shell:
        "run_job page {params.spec:q} > {log:q} 2>&1"
