# shellcheck shell=bash disable=SC2034
# What the scripts that run whole programs share.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../setup/common.sh"

readonly applications=$PWD/tools/bench/applications
readonly espresso_packages=(quantum-espresso quantum-espresso-data)
# Debian's modules are not seen by another Python that comes first in PATH.
readonly python=/usr/bin/python3
readonly open_mpi_launcher=${MPIEXEC_OPENMPI:-mpiexec.openmpi}
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 ESPRESSO_PSEUDO=/usr/share/espresso/pseudo

# Usage: within SECONDS COMMAND [ARG]...   Fails with 124 or 137 if the time runs out.
within() { timeout -k 5 "$@" </dev/null; }

# The total energy and the number of iterations in the output of pw.x; nothing unless it converged.
espresso_answer() {
  awk '/^! +total energy/ { energy = $5 } /convergence has been achieved/ { print energy, $6 }'
}
