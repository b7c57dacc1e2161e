# snakemake --profile profiles/slurm, or: soundfold run --profile slurm
# Each job asks for the memory and time that its data calls for, and for a multiple of that on a retry.
executor: slurm
jobs: 100
retries: 2
keep-going: true
latency-wait: 60
local-cores: 2

# Your account and partition go here, if the cluster's defaults do not serve.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: cpu

# To train on a GPU. docs/clusters.md says how to get a TensorFlow that can use it.
# set-resources:
#   train:
#     slurm_partition: gpu
#     gpu: 1
