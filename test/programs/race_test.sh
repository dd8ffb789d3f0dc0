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
judge() {
  printf '%s\n' "$@" | tr , '\t' |
    awk -v title=P -v tunes="${tunes:-}" -f "$tools/bench/applications/judge.awk"
}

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

# Each argument is a row of a report on 10 seconds: the call, its size, its seconds and its nodes.
costly_calls() {
  printf '%s\n' "$@" | jq -Rn '{wall_seconds: 10, rows: [inputs / "," | {collective: .[0],
    mean_bytes: (.[1] | tonumber), seconds: (.[2] | tonumber), nodes: (.[3] | tonumber),
    rank_calls: 1, communicator: "intra"}]}' | jq -cf "$tools/bench/applications/costly_calls.jq"
}

# Stands in for gnuplot, to show what it would be given.
plot_script() {
  ln -sf "$(command -v cat)" gnuplot
  printf '%s\n' "$@" >table.md
  PATH=$PWD:$PATH "$tools/bench/plot" programs table.md
}

tuned_native() {
  local tunes=true runs=('native,0,9,1,2' 'none,0,3,1,2')
  expect 0 '| 3.00 | 1.00 | 0 | 6.00 s | 2.00 |' judge "${runs[@]}" tuned,1e-3,6,1,2.001
  never "\`tuned\`"
  expect 0 '| 12.00 s | 3.00 |' judge "${runs[@]}" tuned,0,12,1,2
  expect 0 '| the default won | 3.00 |' judge "${runs[@]}"
  expect 0 '| not counted: 5.0e-01, above 0.001 | 3.00 |' judge "${runs[@]}" tuned,1e-3,1,1,3
  expect 0 '| not counted: a run gave no answer | 3.00 |' judge "${runs[@]}" tuned,0,0,0,

  expect 0 '"P, lossless" 2 1' plot_script \
    '| Program | Settings | Speed-up | Over the better native |' '| P | none | 3.00 | 2.00 |' \
    '| Program | Runs | Bounds | Share |' '| Q | 4 | none | 95% |'
  also 'over the better of default and tuned'
  never '"Q,'
  expect 0 '"P, lossless" 3 1' plot_script '| Program | Settings | Speed-up |' '| P | none | 3.00 |'

  command -v jq >/dev/null || exit 77
  expect 0 '[{"collective":"bcast","size":64,"in_place":false},{"collective":"iallreduce","size":900,"in_place":true}]' \
    costly_calls bcast,64,1,2 bcast,4096,0.5,2 reduce,8,0.1,2 alltoall,8,3,1 barrier,0,1,2 \
    wait,0,1,1 iallreduce,900,0,2 igather,100,0,2
}

racing() {
  { command -v mpiexec.openmpi && command -v jq; } >/dev/null || exit 77
  "$tools/testbed/cluster" -c
  cat >venturi <<'END'
#!/bin/sh
if [ "$1" = calibrate ]; then echo RESULT=4.008 >calibrated.toml && exit; fi
if [ "$1" = bench ]; then
  for json; do :; done
  echo '{"results": [{"tuned_native": {"speedup": 2, "settings": ["RESULT=4.002"]}},
    {"tuned_native": {"speedup": 0.9, "settings": ["STATUS=1"]}}]}' >"$json" && exit
fi
shift
if [ "$1" = --mode ]; then
  echo '{"wall_seconds": 1, "rows": [{"collective": "bcast", "communicator": "intra", "nodes": 2,
    "rank_calls": 2, "mean_bytes": 64, "seconds": 1}]}' >"$4" && shift 4
fi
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
  expect 0 "tuned native: \`RESULT=4.002\`, from a search for bcast of 64 bytes" "${race[@]}" -T -s none
  grep -qE 'Stand-in, tuned: .* answer 4.002$' <<<"$output"
  also '| Native, tuned | Over the better native |'
  expect 1 'after 2 s' "${race[@]}" -t 2 -s PAUSE=1000
}

"$1"
