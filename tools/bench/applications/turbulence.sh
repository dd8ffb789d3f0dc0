# shellcheck shell=bash disable=SC2034,SC2154
title=Turbulence
packages=(python3-mpi4py-fft)
command=("$python" "$applications/tg.py")
bounded='--range-error 1e-7' tolerance=1e-7
answer() { awk '$1 == "energy" { print $2 }'; }
patterns=('^energy (\S+)')
