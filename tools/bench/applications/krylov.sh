# shellcheck shell=bash disable=SC2034,SC2154
title='Conjugate gradients'
packages=(python3-petsc4py-real python3-mpi4py python3-numpy libopenblas0-serial)
command=("$python" "$applications/krylov.py")
bounded='--point-to-point true --range-error 1e-12' tolerance=1e-8
# Debian keeps petsc4py off Python's path.
prepare() {
  local module
  module=$(compgen -G '/usr/lib/petscdir/*/*-real/lib/python3/dist-packages/petsc4py' | tail -n 1)
  export PETSC_DIR=${module%/lib/python3/*} PYTHONPATH=${module%/*}
}
answer() { awk '$1 == "norm" { norm = $2 } /^true residual/ { print norm, "residual=" $3 }'; }
patterns=('^norm (\S+)')
