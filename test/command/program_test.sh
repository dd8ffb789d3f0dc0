#!/bin/bash
# The key `program` in real jobs. Usage: program_test.sh VENTURI PROGRAM
set -euo pipefail

venturi=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for name in pw.x ph.x other python3; do cp "$2" "$scratch/$name"; done
cd "$scratch"
printf '[[rule]]\nname = "listed"\nprogram = ["pw.x", "ph.x", "solve.py"]\n[[rule]]\nname = "rest"\n' >site.toml
run=(-n 1 "$venturi" run --policy site.toml --log trace --)

# expect RULE FIRST SECOND [ARGUMENT]...: both ranks' calls are accelerated under that rule.
expect() {
  local output
  output=$(timeout 60 "$MPIEXEC" "${run[@]}" "$2" "${@:4}" : "${run[@]}" "$3" "${@:4}" 2>&1)
  [[ $(grep -c "rule \"$1\": accelerated" <<<"$output") == 2 ]] || { echo "$*: $output" && false; }
}

expect listed ./pw.x "$scratch/pw.x"
expect rest ./other ./other
expect rest ./pw.x ./other
expect rest ./pw.x ./ph.x
expect listed ./python3 ./python3 -u solve.py
for name in solve.py other.py; do printf '#!%s\n' "$scratch/other" >"$name" && chmod +x "$name"; done
expect listed ./solve.py ./solve.py
expect rest ./solve.py ./other.py

# said KEY: what a job says of a policy with this one key.
said() {
  printf '[[rule]]\n%s\n' "$1" >site.toml
  timeout 60 "$MPIEXEC" -n 2 "$venturi" run --policy site.toml -- ./pw.x 2>&1
}
[[ $(said 'collective = "alltoall"') == *'site.toml matched no call'* ]]
output=$(said 'collective = "bcast"')
[[ $output != *venturi:* ]]
