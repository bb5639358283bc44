#!/usr/bin/env bash
# A one-node Slurm on loopback, from Debian's slurm-wlm and munge, with all of its files in DIR.
#
#   scripts/local-slurm.sh start DIR && export SLURM_CONF=DIR/slurm.conf
#   scripts/local-slurm.sh stop DIR
set -euo pipefail
PATH=$PATH:/usr/sbin
mkdir -p "$2"
dir=$(realpath "$2")
export SLURM_CONF=$dir/slurm.conf

if [[ $1 == stop ]]; then
    scancel --me || true
    kill $(cat "$dir"/{slurmd,slurmctld,munged}.pid)
    exit
fi

port=$((20000 + RANDOM % 10000))
cat >"$SLURM_CONF" <<EOF
MaxArraySize=20
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$dir/munge.socket,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
# It claims room for four default jobs, whatever the machine has.
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1 NodeHostname=$(hostname -s) CPUs=16 RealMemory=200000
PartitionName=local Nodes=node Default=YES MaxTime=INFINITE State=UP
EOF

mungekey --create --force --keyfile="$dir/munge.key"
munged --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" \
    --pid-file="$dir/munged.pid" --log-file="$dir/munged.log" --seed-file="$dir/munged.seed"
mkdir -p "$dir/state" "$dir/spool"
slurmctld
slurmd -N node

for _ in {1..60}; do
    [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]] && exit
    sleep 0.5
done
echo "Slurm did not start. See the logs in $dir." >&2
exit 1
