#!/usr/bin/env bash
# tools/bench/programs, with stand-ins for the programs. The argument names a function below.
# shellcheck disable=SC2317 # The functions are called by name.
set -euo pipefail
tools=$(dirname "$(readlink -f "$0")")/../../tools
# shellcheck source=test/expect.sh
source "$tools/../test/expect.sh"
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -r "$TMPDIR"' EXIT
cd "$TMPDIR"

# Each argument is a run, with commas for tabs.
judge() { printf '%s\n' "$@" | tr , '\t' | awk -v title=P -f "$tools/bench/applications/judge.awk"; }

judging() {
  local bad native=('native,0,9,100,-2.0 11' 'native,0,10,100,-2.0 11' 'native,0,100,300,-2.0 11')
  expect 0 '| P | none | 10.00 s | 10.00 s | 1.00 | 1.00 | 0 |' judge "${native[@]}" \
    'none,0,10,100,-2.0 11' '-x,1e-3,6,20,-2.001 11' '-x,1e-3,4,30,-2.0001 11'
  also "| P | \`-x\` | 10.00 s | 5.00 s | 2.00 | 0.25 | 5.0e-04 |"
  expect 1 'FAILED: 5.0e-03, above 0.001' judge "${native[@]}" '-x,1e-3,1,1,-1.99 11' '-x,1e-3,1,1,-2 11'
  expect 1 "ends in 12, native's in 11" judge "${native[@]}" '-x,1e-3,1,1,-2.0 12'
  expect 0 '| 0 |' judge 'native,0,1,1,2 residual=1e-10' '-x,0,1,1,2 residual=9e-9'
  expect 1 "residual is 2.0e-08, native's 1.0e-10" judge 'native,0,1,1,2 residual=1e-10' \
    '-x,0,1,1,2 residual=2e-8' '-x,0,1,1,2 residual=1e-10'
  expect 1 'a run gave no answer' judge 'native,0,1,1,2 residual=1e-10' '-x,0,1,1,2 residual=nan'
  expect 1 FAILED judge 'native,0,1,1,2 residual=1e-10' -x,0,1,1,2
  for bad in '' nan -nan inf '*****'; do
    expect 1 'a run gave no answer' judge native,0,1,1,0 "-x,1,1,1,$bad"
  done
  expect 1 'a native run gave no answer' judge native,0,0,0, none,0,1,1,2
  expect 0 '| 0 |' judge native,0,1,1,2.1 native,0,1,1,2.2 none,0,1,1,2.2
  expect 0 '| 2.00 | 1.00 | 0 | 3.00 s | 1.50 to 3.00 |' judge native,0,9,1,2 unshaped,0,2,1,2 \
    none,0,6,1,2 native,0,9,1,2 unshaped,0,4,1,2 none,0,3,1,2
  expect 1 'an unshaped run gave no answer' judge native,0,1,1,2 unshaped,0,0,0, none,0,1,1,2

  expect 2 'takes a shape' "$tools/bench/programs" -S 4
  expect 2 'takes counts or shapes' "$tools/bench/sweep" -n 4x results
  expect 0 Example "$tools/bench/programs" --help
  expect 2 "unknown program 'common'" "$tools/bench/programs" -p fftw,common
  expect 2 'takes a count' "$tools/bench/programs" -n 0
  expect 2 'takes a rate' "$tools/bench/programs" -r fast
}

racing() {
  command -v mpiexec.openmpi >/dev/null || exit 77
  "$tools/testbed/cluster" -c
  cat >venturi <<'END'
#!/bin/sh
if [ "$1" = calibrate ]; then echo RESULT=4.008 >calibrated.toml && exit; fi
shift
if [ "$1" = --policy ]; then export "$(cat "$2")" && shift 2; fi
while [ "$1" != -- ]; do export "$1" && shift; done
shift && exec "$@"
END
  chmod +x venturi
  cat >program.sh <<'END'
title=Stand-in
command=(sh -c 'sleep ${PAUSE:-0}; echo "result ${RESULT:-4}"; exit ${STATUS:-0}')
bounded=RESULT=4.004 tolerance=1e-2
answer() { awk '$1 == "result" { print $2 }'; }
END
  local race=("$tools/bench/programs" -v ./venturi -p ./program.sh -n 1)
  expect 0 '| 1.0e-03 |' "${race[@]}"
  grep -qE '^\| Stand-in \| none( \| [0-9.]+ s){2} \| [0-9.-]+ \| [01]\.[0-9]+ \| 0 \|$' <<<"$output"
  # shellcheck disable=SC2016 # For the ranks' shell.
  sed 's/${RESULT:-4}/$OMPI_COMM_WORLD_SIZE.$OMPI_COMM_WORLD_LOCAL_SIZE/' program.sh >shape.sh
  expect 0 'unshaped: ' "${race[@]}" -p ./shape.sh -S 3x2 -u -s none
  also 'answer 6.2'
  also '| Native, unshaped | Speed-ups |'
  expect 1 'FAILED: 2.5e-01, above 0.01' "${race[@]}" -s RESULT=5 -s STATUS=3
  also 'exit status 3'
  expect 0 '| 2.0e-03 |' "${race[@]}" -s calibrated
  expect 1 'after 2 s' "${race[@]}" -t 2 -s PAUSE=1000
}

"$1"
