usage:
  mandatory-flags:
    desc: Install commonview where Snakemake runs, since the rules are planned from its signatures.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
    report: true
