# shellcheck shell=bash disable=SC2034,SC2154
title=FFTW-MPI
packages=(libfftw3-dev libfftw3-mpi-dev)
command=("$work/gpe")
bounded='--range-error 1e-7' tolerance=1e-6
prepare() { mpicc.openmpi -O2 "$applications/gpe.c" -o "$work/gpe" -lfftw3_mpi -lfftw3 -lm; }
answer() { awk '$3 == "quartic" { print $4 }'; }
patterns=('quartic (\S+)')
