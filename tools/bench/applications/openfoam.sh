# shellcheck shell=bash disable=SC2034,SC2154
title=OpenFOAM
packages=(openfoam)
command=(icoFoam -parallel -case "$work/cavity")
# It sends its reals as bytes, which no flag can bound.
tolerance=1e-6
prepare() {
  export WM_PROJECT_DIR=/usr/share/openfoam
  mkdir -p "$work/cavity"
  env -C "$work/cavity" "$applications/cavity" "$1"
}
# The last mean Courant number and local continuity error, of a run that came to its end.
answer() {
  awk '/^Courant Number mean:/ { mean = $4 } /continuity errors/ { error = $9 }
    $0 == "End" { sub(/,/, "", error); print mean, "residual=" error }'
}
patterns=('^Courant Number mean: (\S+)')
