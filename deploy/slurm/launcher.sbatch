#!/usr/bin/env bash
#SBATCH --job-name=gainsay-launcher
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --gpus-per-node=8
#SBATCH --time=08:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@660
#
# Lends a node to the fleet for one job. NATS and the other three services run
# outside Slurm. The arguments are the launcher's:
#
#   export GAINSAY_NATS=tls://nats1.example.com GAINSAY_CREDS=$HOME/launcher.creds
#   sbatch --array=1-16 deploy/slurm/launcher.sbatch --allow vllm
#
# Eleven minutes before the job's time is up, the launcher stops taking work and
# lets its trials finish. If the job is pre-empted, they run again elsewhere.
set -euo pipefail
: "${GAINSAY_NATS:?}" "${GAINSAY_CREDS:?}"

# Locks and process markers belong to one machine, and a home folder is shared.
XDG_STATE_HOME=$(mktemp -d)
export XDG_STATE_HOME

# With exec, the signal reaches the launcher itself.
exec gainsay serve launcher --name "$SLURMD_NODENAME" --grace 10m --log-format json "$@"
