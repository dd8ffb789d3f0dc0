# shellcheck shell=bash disable=SC2034,SC2154
title='Quantum ESPRESSO'
packages=("${espresso_packages[@]}" libopenblas0-serial)
command=(pw.x -in "$applications/si32.in")
bounded='--range-error 1e-7' tolerance=1e-8
answer() { espresso_answer; }
patterns=('^! +total energy += +(\S+)' 'achieved in +([0-9]+) iterations')
