#!/usr/bin/env bash
# Usage, from an activated environment and a folder on shared storage:
#   sbatch deploy/slurm.sbatch SWEEP [KEY=VALUE...]
# If the job ends early, submit it again: only what is missing runs.
#SBATCH --job-name=harness
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=24:00:00
set -euo pipefail

# srun hands these to every node. The token keeps other users of the cluster out of this Ray.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head="${nodes[0]}:6379"

# Every node joins Ray, and the first also runs the sweep.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  ray symmetric-run --address "$head" --min-nodes "$SLURM_JOB_NUM_NODES" --num-cpus "$SLURM_CPUS_PER_TASK" -- \
  harness run "$@" --address "$head" --out "$PWD/harness-out"
