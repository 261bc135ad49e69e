executor: slurm
default-resources:
  # The one place for your account and partition. Without them, the cluster's defaults apply.
  # slurm_account: my-account
  # slurm_partition: short
  mem_mb: 1000
  runtime: 10 # minutes; the rules that matter set their own memory and time
jobs: 50 # in the queue at once
cores: 2 # of one Slurm job, which runs all the steps of one injection
group-components:
  - pairs=7
retries: 2 # each asks for more memory and time
latency-wait: 30
slurm-status-command: squeue # sacct, the default, hangs where there is no accounting
slurm-init-seconds-before-status-checks: 10
