# Set the account and the three partitions. The rest suits most clusters.
default-resources:
  # slurm_account: my_account
  slurm_partition: cpu
set-resources:
  fit_deep:
    slurm_partition: gpu
  explain_deep:
    slurm_partition: gpu

executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
# Each retry asks for twice the memory and time, and a deep fit continues from its checkpoint.
retries: 2
# sacct, the default, hangs on clusters without accounting.
slurm-status-command: squeue
# The plugin forgets its jobs once this many status calls in a row have failed: an hour's worth.
slurm-status-attempts: 1800
max-status-checks-per-second: 0.5
# The plugin waits for a preempted job, so SLURM must be allowed to start it again.
slurm-requeue: true

# Short jobs are submitted this many at a time.
group-components:
  data: 50
  short: 50
  short_deep: 20
# Writes are atomic, so what a group finished before one of its jobs failed is good.
keep-incomplete: true
# A submission has at most 8 cores and one GPU; a group's other members wait their turn.
cores: 8
resources:
  gpu: 1
set-resource-scopes:
  gpu: local
