#!/usr/bin/env bash
# `venturi calibrate` as a user types it. Usage: runs_test.sh CASE VENTURI [MPIEXEC PROGRAM]
# shellcheck disable=SC2016,SC2317 # The programs expand their own variables; cases are called by name.
set -euo pipefail
launcher=$(dirname "$(readlink -f "$0")")/launcher
venturi=$(realpath "$2")
[[ $# == 2 ]] || program=$(realpath "$4")
# shellcheck source=test/expect.sh
source "$(dirname "$(readlink -f "$0")")/../expect.sh"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
exec </dev/null
unset "${!VENTURI_@}"

usual=("$venturi" calibrate --launcher "'$launcher'" --answer 'E = (\S+)' --tolerance 1e-8)
# calibrate SCRIPT FLAG...
calibrate() { "${usual[@]}" --force "${@:2}" -- sh -c "$1"; }
# The answer moves by a twentieth of the bounds.
moving='awk "BEGIN { printf \"E = 5\nE = %.15fD+00\n\", 1 + ($ALLTOALL + $SEND) / 20 }"'

searching() {
  VENTURI_RANGE_ERROR=0.5 expect 0 'range_error 1e-8 on alltoall, 1e-8 on send' calibrate "$moving"
  also 'ignores VENTURI_RANGE_ERROR'
  also '1.67 times as fast'
  never Warning
  expect 0 'collective = "none"' "$venturi" check --strict calibrated.toml
  also 'point_to_point = true'
  expect 0 'found on this input and on 4 ranks' cat calibrated.toml
  expect 0 'E = 1.0' cat calibrated.runs/1/stdout

  local breaks
  for breaks in 'kill -SEGV $$' 'exit 0' 'echo E = NaN; exit'; do
    expect 0 'With range_error 1e-8 on send,' calibrate "[ \$ALLTOALL = 0 ] || { $breaks; }; $moving"
  done
  expect 0 'Run 5,' calibrate "$moving" --max-runs 5
  never 'Run 6,'
  GAIN=0 expect 0 'Nothing gains here' calibrate "$moving" --max-runs 5
  also 'keeps the answer but saves no more time'
  expect 0 '' cat calibrated.toml
  never '[[rule]]'

  # A file that a run leaves alone, or appends no answer to, still holds an earlier run's answer.
  for breaks in : 'echo more >>result'; do
    expect 0 'no answer' calibrate "if [ \$ALLTOALL = 0 ]; then echo E = 1 >>result; else $breaks; fi" \
      --answer-file result --max-runs 5
    never 'With range_error'
  done
  expect 0 confirmed calibrate 'cat' --max-runs 5 < <(echo 'E = 7')
  also 'answer 7,'
  also 'no bound moved the answer'
  # A file that is rewritten may begin with all that it held before.
  expect 0 confirmed calibrate 'printf "E = 1.5%0${RUN}d" 0 >rewritten' --answer-file rewritten --max-runs 5
  also 'printed in steps of 0.01'
  expect 0 'the check fails: exit status 1' "$venturi" calibrate --launcher "'$launcher'" --force \
    --check 'cmp "$1" "$2" && grep -q sends' -- sh -c 'echo sends $SEND'
  also 'With range_error 1e-3 on alltoall,'

  local words=$'<script>"\n[[rule]]\nabs_error = 1 \xff $(touch ran)'
  expect 0 confirmed "$venturi" calibrate --launcher "'$launcher' '\$(touch ran)' a\\ b *" \
    --answer '[<x>]*E = (\S+)' --answer '[E] = ([0-9])[.]' --abs-tolerance 1d-8 --max-runs 5 \
    --output 'odd name.toml' --html page.html -- sh -c "$moving" "$words" --force
  expect 0 '<$(touch ran)><a b><*>' cat launched
  also "<$words><--force>"
  [[ ! -e ran ]] || fail 'a shell read the words'
  expect 0 '0 warnings' "$venturi" check --strict 'odd name.toml'
  never abs_error
  expect 0 '&#60;script&#62;' cat page.html
  also 'deviation of the answer against range_error'
  also 'seconds against range_error'
  never '<script'
}

judging() {
  # Under a bound on the Alltoall, an earlier line is the last that matches.
  local late='echo E = 1; if [ $ALLTOALL = 0 ]; then echo E = 1; else'
  expect 0 'matches of "E = (\S+)": 1, and natively 2' calibrate "$late :; fi" --max-runs 5
  never 'With range_error'
  expect 0 'more NaNs' calibrate "$late echo E = 1; echo T = -nan >&2; fi" --max-runs 5
  never 'With range_error'
  expect 0 'With range_error' calibrate 'echo T = NaN; seq -f "%g E = 1" $RUN' --max-runs 5
  expect 0 "any_count = 'E = (\S+)'" cat calibrated.toml

  # The residual grows with the bound on the Alltoall. The other number varies by itself.
  local residual='echo took $RUN.125; awk "BEGIN { printf \"residual %.3e\n\", 1e-10 + $ALLTOALL }"'
  expect 0 '"residual 1.001e-07" has 1.001e-07 for the native 1e-10' calibrate "$residual; $moving" \
    --max-runs 9
  also 'residual: 1e+03 times larger, limit 100'
  also 'give --ignore'
  also 'With range_error 1e-10 on alltoall, 1e-8 on send'
  expect 0 'With range_error 1e-8 on alltoall' calibrate "$residual; $moving" --max-runs 5 --ignore ^resid
  expect 0 'ignore = "^resid"' cat calibrated.toml
  expect 0 'keeps its answer on 8 ranks' confirm 8 "$residual; $moving"
  also 'Run 3, native'
  sed -i '/^ignore/d' calibrated.toml
  expect 0 'do not hold on 16 ranks' confirm 16 "$residual; $moving" --max-runs 6
  also 'Run 2, as stored: 8 s, deviation 5.0e-10, fails: "residual 1.010e-08"'
  also 'Run 4, lossless'

  PROGRAM='my app, too' expect 0 'With range_error' calibrate "$moving" --max-runs 5
  local explain=("$venturi" explain alltoall --bytes 1m --ranks 4 --policy calibrated.toml)
  expect 0 'Bound:     range_error' "${explain[@]}" --program 'my app, too'
  expect 0 'no bound is given' "${explain[@]}" --program too
  PROGRAM=python3 expect 1 'would hold for every script' calibrate "$moving"
}

# confirm RANKS SCRIPT FLAG...
confirm() {
  "$venturi" calibrate --confirm calibrated.toml --launcher "'$launcher' -n $1" "${@:3}" -- sh -c "$2"
}
# bound_of RANKS COLLECTIVE
bound_of() {
  "$venturi" explain "$2" --bytes 16m --job-ranks "$1" --policy calibrated.toml --program app
}

confirming() {
  expect 0 'range_error 1e-8 on alltoall, 1e-8 on send' calibrate "$moving"
  expect 0 "job_ranks lacks this job's size, 8" bound_of 8 alltoall
  sed -i 's/^job_ranks.*/& # Größe/; s/^range_error.*/&\nthreads = 2/' calibrated.toml
  sed -i 's/$/\r/' calibrated.toml
  cp calibrated.toml edited.toml
  expect 0 'keeps its answer on 8 ranks' confirm 8 "$moving"
  also 'Run 2,'
  never 'Run 3,'
  sed 's/^job_ranks = \[4, 8\]/job_ranks = [4]/' calibrated.toml |
    cmp -n "$(wc -c <edited.toml)" - edited.toml || fail 'more than the sizes changed'
  expect 0 'Bound:     range_error 1e-08' bound_of 8 alltoall

  # On 16 ranks the sends bear no error.
  expect 0 'do not hold on 16 ranks' confirm 16 "[ \$SEND = 0 ] || exit 1; $moving"
  also 'With range_error 1e-8 on alltoall,'
  expect 0 'Bound:     range_error 1e-08' bound_of 16 alltoall
  expect 0 'it needs job_ranks = [4, 8]' bound_of 16 send
  expect 0 'Bound:     range_error 1e-08' bound_of 8 send

  # A listed size loses a bound that no longer holds, and gets no advice to confirm it.
  expect 0 'Nothing gains here' confirm 16 "[ \$ALLTOALL\$SEND = 00 ] || exit 1; $moving" --max-runs 6
  expect 0 'no bound is given' bound_of 16 alltoall
  expect 0 '0 warnings' "$venturi" check --strict calibrated.toml
  ! grep -qv $'\r$' calibrated.toml || fail 'the line ends are mixed'

  cp calibrated.toml before.toml
  expect 1 'the native run fails' confirm 32 'exit 1'
  PROGRAM=other expect 1 'no rule with job_ranks for "other"' confirm 32 "$moving"
  cmp calibrated.toml before.toml
  expect 1 'was edited during the runs' confirm 8 "echo '#' >>calibrated.toml; $moving"
  printf '[[rule]]\nrange_error = 1e-7\n' >calibrated.toml
  expect 1 'Calibrate again' confirm 8 "$moving"
  echo 'job_ranks = [4]' >>calibrated.toml
  expect 1 'stores no answer for this command: give --answer' confirm 8 "$moving"
}

refusing() {
  expect 1 'nothing matches' calibrate 'echo E'
  expect 1 'exit status 3' calibrate 'echo E = 1; exit 3'
  expect 1 'two native runs already differ by 9.1e-02' calibrate 'echo E = 1.$RUN'
  expect 1 'another order of additions' calibrate 'echo E = $((RUN > 2 ? 2 : 1))'
  expect 1 'cannot run ./absent' "$venturi" calibrate --launcher ./absent --check true -- true
  expect 1 'no report' "$venturi" calibrate --launcher true --check true -- true
  expect 1 'not closed' "$venturi" calibrate --launcher "'" --check true -- true
  expect 1 'in a group' calibrate true --answer energy
  expect 1 '--ignore "("' calibrate true --ignore '('
  expect 1 '5 or more' calibrate true --max-runs 4
  expect 1 'is negative' calibrate true --abs-tolerance -1
  expect 1 'give --tolerance' "$venturi" calibrate --launcher env --answer '(1)' -- true
  expect 1 'name the program after --' "${usual[@]}" pw.x -in small.in
  expect 1 'in quotes' calibrate true --check cmp files
  expect 1 'did you mean --tolerance' calibrate true --tolerence 1
  expect 1 'needs a backslash' calibrate 'echo "E = 1 F(x) = 2"' --answer 'F(x) = (\S+)'
  [[ ! -e calibrated.toml ]] || fail 'a policy was written'

  local flag
  echo precious >kept
  for flag in --output --html; do
    expect 1 '--force replaces it' "${usual[@]}" "$flag" kept -- true
  done
  expect 1 '--force replaces it' "${usual[@]}" --max-runs 5 -o late -- \
    sh -c "echo precious >late; $moving"
  expect 0 $'precious\nprecious' cat kept late
}

# Ranks in a session of their own, which ignore SIGTERM and have lost their parent.
hanging='(trap "" TERM; setsid sleep 1000 & echo $! >>ranks); echo $$ >>ranks; touch hangs; exec sleep 1000'
any_rank_lives() { while read -r pid; do ! kill -0 "$pid" 2>/dev/null || return 0; done <ranks && false; }
# Usage: soon COMMAND...
soon() {
  local tries
  for ((tries = 0; tries < 600; tries++)); do
    if "$@"; then return; fi
    sleep 0.1
  done
  fail "never true: $*"
}
no_rank_lives() { ! any_rank_lives; }

stopping() {
  expect 0 'fails: stopped after' calibrate "[ \$ALLTOALL = 0 ] || { $hanging; }; $moving" \
    --max-runs 5 --timeout 4
  no_rank_lives || fail 'a rank outlived the time-out'

  local signal status
  # Without job control a command in the background ignores SIGINT.
  set -m
  for signal in INT TERM KILL; do
    rm hangs ranks
    "${usual[@]}" --force -- sh -c "$hanging" >/dev/null &
    soon test -e hangs
    kill -"$signal" -- -$!
    status=0
    wait $! || status=$?
    ((status == 128 + $(kill -l "$signal"))) || fail "exit status $status after SIG$signal"
    [[ $signal != KILL ]] || soon no_rank_lives
    no_rank_lives || fail "a rank outlived SIG$signal"
  done
}

report_by_site() {
  expect 0 'waiting for ranks with more work' "$venturi" report "$1" --all --html sites.html
  grep -Eq '^ +send_field +several_kinds.c:[0-9]+ .* 2 MiB +bytes, like doubles' <<<"$output" ||
    fail 'no row for send_field'
  expect 0 'Time in MPI of each routine' cat sites.html
  also send_packed
  jq '.modules[].build_id = "0123"' "$1" >rebuilt.json
  expect 0 send_field "$venturi" report rebuilt.json --all
  never several_kinds.c:
}

job() {
  expect 0 'one node cannot tell' "$venturi" calibrate --launcher "'$3' -n 2" --max-runs 9 \
    --answer 'energy (\S+)' --tolerance 1e-6 --timeout 60 -- "$program"
  never 'times as fast'
  also 'on allgather from '
  grep -Eq '^1 +native .*\(100%\)' <<<"$output" || fail 'the native bytes are missing'
  expect 0 'collective = "alltoall"' "$venturi" check --strict calibrated.toml
  also 'nonblocking = true'
  also 'point_to_point = true'
  also "program = \"${program##*/}\""
  also range_error
  never allgather
  also 'bytes_as = "double"'
  also ':send_field"'
  never send_owners
  never send_packed
  expect 0 'guessed from samples that the bytes from send_field are doubles' cat calibrated.toml
  report_by_site calibrated.runs/2/report.json
  local reports=(calibrated.runs/*/report.json)
  expect 0 '["alltoall","ialltoall","send"]' jq -c \
    '[.rows[] | select(.range_error > 0 and .wire_bytes < .raw_bytes / 2).collective] | unique' \
    "${reports[-1]}"

  # As if it had been calibrated on 3 ranks: the job is lossless, and its advice gives it the bound.
  sed -i 's/^job_ranks = .*/job_ranks = [3]/' calibrated.toml
  expect 0 'not tried on 2 ranks' timeout 60 "$3" -n 2 "$venturi" run --policy calibrated.toml \
    --ranks-as-nodes --report untried.json -- "$program"
  [[ $(grep -c ^venturi: <<<"$output") == 1 ]] || fail 'not one line'
  local advice
  advice=$(sed -n 's/.*To try them: venturi //p' <<<"$output")
  expect 0 '[0]' jq -c '[.rows[] | select(.rule == "alltoall").range_error] | unique' untried.json
  expect 0 'With the stored bounds' eval "'$venturi' ${advice/ -- / --timeout 60 -- }"
  expect 0 'job_ranks = [2, 3]' cat calibrated.toml

  printf '[[rule]]\ncollective = "none"\npoint_to_point = true\n' >sends.toml
  expect 0 energy timeout 60 "$3" -n 2 "$venturi" run --policy sends.toml --ranks-as-nodes -- "$program"
  never 'matched no call'
}

observing() {
  expect 0 '' "$3" -n 2 "$venturi" run --mode observe --report run.json --ranks-as-nodes -- "$program"
  expect 0 '{"barrier":1,"io":4,"other":1,"scan":1}' jq -cS \
    '[.rows[] | select(.seconds > 0) | {(.collective): .calls}] | add | {barrier, io, other, scan}' run.json
  expect 0 true jq '.machine | .nodes == 2 and .link_speed > 0 and .bounded_speed > 0' run.json
}

output=
"$1" "$@"
