# sources → Parquet datasets → fits → metrics → tables → figures → report
#
# The default studies are in config/config.yaml. A --configfile with `studies` replaces them.


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        PLAN.wanted,
    localrule: True
