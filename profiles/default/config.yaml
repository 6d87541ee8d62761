# Snakemake applies this to every run, over any --profile, so it holds nothing about hardware.
keep-going: true
rerun-incomplete: true
show-failed-logs: true
scheduler: greedy
# Snakemake's lock outlives a killed run. The workflow takes one that the system releases.
nolock: true
