# shellcheck shell=bash disable=SC2034,SC2154
title='Breadth-first search'
command=("$work/bfs")
prepare() { mpicc.openmpi -O2 "$applications/bfs.c" -o "$work/bfs"; }
answer() { awk '$1 == "checksum" { print $2 }'; }
patterns=('^checksum (\S+)')
