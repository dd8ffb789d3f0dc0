#!/bin/bash
# The key `program` in real jobs. Usage: program_test.sh VENTURI PROGRAM
set -euo pipefail

venturi=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for name in pw.x ph.x other; do cp "$2" "$scratch/$name"; done
cd "$scratch"
printf '[[rule]]\nname = "listed"\nprogram = ["pw.x", "ph.x"]\n[[rule]]\nname = "rest"\n' >site.toml
run=(-n 1 "$venturi" run --policy site.toml --log trace --)

# expect RULE FIRST SECOND: both ranks' calls are accelerated under that rule.
expect() {
  local output
  output=$(timeout 60 "$MPIEXEC" "${run[@]}" "$2" : "${run[@]}" "$3" 2>&1)
  [[ $(grep -c "rule \"$1\": accelerated" <<<"$output") == 2 ]] || { echo "$*: $output" && false; }
}

expect listed ./pw.x "$scratch/pw.x"
expect rest ./other ./other
expect rest ./pw.x ./other
expect rest ./pw.x ./ph.x
