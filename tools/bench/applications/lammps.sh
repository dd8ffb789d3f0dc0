# shellcheck shell=bash disable=SC2034,SC2154
title=LAMMPS
packages=(lammps)
command=(lmp -in "$applications/in.salt" -log none)
bounded='--point-to-point true --range-error 1e-7' tolerance=1e-7
# The total energy at the last step.
answer() { awk '$1 == 50 && NF == 3 { print $3 }'; }
patterns=('^ *50 +\S+ +(\S+) *$')
