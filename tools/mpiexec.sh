#!/usr/bin/env bash
# mpiexec.sh MPIEXEC ARGS...: a job on this host alone, which may have fewer cores than ranks.
if "$1" --version 2>&1 | grep -q HYDRA; then
  exec "$1" -launcher fork -iface lo "${@:2}"
fi
exec "$1" --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader "${@:2}"
