# shellcheck shell=bash disable=SC2034,SC2154
title=Training
packages=(python3-mpi4py python3-numpy libopenblas0-serial)
command=("$python" "$applications/sgd.py")
bounded='--range-error 1e-4 --round-root true' tolerance=1e-2
answer() { awk '$1 == "loss" { print $2 }'; }
patterns=('^loss (\S+)')
