#!/usr/bin/env bash
# Starts a one-node SLURM cluster, runs check.py against it, and stops it. Needs root and Debian's
# slurm-wlm, munge and iproute2. The cluster lives in namespaces of its own: its only network is
# loopback, and its /etc/slurm is a scratch folder that the rest of the machine never sees.
set -euo pipefail
cd "$(dirname "$0")"

if [ "${1:-}" != --inside ]; then
  for program in slurmctld slurmd munged ip unshare; do
    command -v "$program" >/dev/null || { echo "$program is missing: apt-get install slurm-wlm munge iproute2" >&2; exit 1; }
  done
  [ ! -e /etc/slurm/slurm.conf ] || { echo "This machine belongs to a real cluster: /etc/slurm/slurm.conf exists." >&2; exit 1; }
  exec unshare --net --mount bash ./run.sh --inside
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo # SLURM resolves 127.0.0.1 only when there is another address
scratch=$(mktemp -d)
chmod 755 "$scratch"
mkdir "$scratch"/{etc,state,spool,work}
mount --bind "$scratch/etc" /etc/slurm
daemons=()
trap 'kill "${daemons[@]}" || true; wait; umount /etc/slurm; rm -rf "$scratch"' EXIT

printf '%s\n' \
  ClusterName=test 'SlurmctldHost=localhost(127.0.0.1)' CommunicationParameters=NoCtldInAddrAny,NoInAddrAny \
  SlurmUser=root "AuthInfo=socket=$scratch/munge.socket" \
  "StateSaveLocation=$scratch/state" "SlurmdSpoolDir=$scratch/spool" \
  "SlurmctldPidFile=$scratch/controller.pid" "SlurmdPidFile=$scratch/node.pid" \
  ProctrackType=proctrack/linuxproc TaskPlugin=task/none MailProg=/bin/true \
  SelectType=select/cons_tres SelectTypeParameters=CR_CPU_Memory \
  "NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000" \
  'PartitionName=main Nodes=localhost Default=YES State=UP' >/etc/slurm/slurm.conf

mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2>"$scratch/munge.log" &
daemons+=($!)
sleep 1
slurmctld -D >"$scratch/controller.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >"$scratch/node.log" 2>&1 &
daemons+=($!)
timeout 60 bash -c 'until sinfo -h -o %t 2>/dev/null | grep -qx idle; do sleep 1; done' || { cat "$scratch"/*.log; exit 1; }

PYTHONPATH=.. python check.py "$scratch/work"
