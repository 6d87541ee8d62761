rule figure:
    """One figure of one study."""
    input:
        unpack(FIGURES.inputs),
    output:
        png=report("results/figures/{key}.png", category=study_of, subcategory="Figures"),
        pdf="results/figures/{key}.pdf",
    log:
        "logs/figure/{key}.log",
    localrule: True
    conda:
        PLAN.environment
    params:
        job=FIGURES.job,
        spec=FIGURES.spec,
    shell:
        "{params.job} --spec {params.spec:q} --study {input.study:q} --png {output.png:q} "
        "--pdf {output.pdf:q} > {log:q} 2>&1"


rule page:
    """The self-contained report, and its findings as text."""
    input:
        unpack(PAGES.inputs),
    output:
        "results/{key}.html",
        "results/{key}.txt",
    log:
        "logs/page/{key}.log",
    wildcard_constraints:
        key="report",
    localrule: True
    conda:
        PLAN.environment
    params:
        job=PAGES.job,
    shell:
        "{params.job} --studies {input.studies:q} --output {output:q} > {log:q} 2>&1"
