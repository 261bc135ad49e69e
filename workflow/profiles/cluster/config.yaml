# Any scheduler with a submit command. This one is for PBS; put your account and queue in it.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o logs -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime=$(( {resources.runtime} * 60 ))
cluster-generic-cancel-cmd: qdel
default-resources:
  mem_mb: 1000
  runtime: 10 # minutes
jobs: 50
cores: 2
group-components:
  - pairs=7
retries: 2
latency-wait: 30
