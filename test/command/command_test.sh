#!/bin/bash
# The venturi command as a user types it. Usage: command_test.sh VENTURI LIBRARY SOURCE_ROOT
set -euo pipefail

venturi=$(realpath "$1")
library=$(realpath "$2")
policy=$3/test/config/data/version-1.toml
report=$3/test/report/data/version-1.json
examples=("$3"/config/policies/*.toml)
# shellcheck source=test/expect.sh
source "$(dirname "$(readlink -f "$0")")/../expect.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset "${!VENTURI_@}" LD_PRELOAD

expect 0 'venturi ' "$venturi" --version
expect 1 Subcommands "$venturi"
expect 1 'did you mean "check"' "$venturi" chek
for subcommand in run calibrate report check explain info; do
  expect 0 "venturi $subcommand " "$venturi" "$subcommand" --help
  also Example
done

# A library built with a sanitizer cannot be preloaded into a shell, so an empty one stands in, in
# a copy of the build tree's layout.
relocated() {
  mkdir -p "$1/tools/command" "$1/shim/loader"
  cp "$venturi" "$1/tools/command/"
  cc -shared -x c /dev/null -o "$1/shim/loader/libventuri.so"
  echo "$scratch/$1/tools/command/venturi"
}
moved=$(relocated plain)
expect 0 "library: $library" "$venturi" info

words=('' 'a b' '[x,y]' -- --help ++ run "\$HOME")
expect 0 "<><a b><[x,y]><--><--help><++><run><\$HOME>" "$moved" run -- printf '<%s>' "${words[@]}"
expect 0 "$output" "$moved" run --log info printf '<%s>' "${words[@]}"
expect 0 VENTURI_ABS_ERROR=1e-4 env VENTURI_ABS_ERROR=1 "$moved" run --abs-error 1e-4 \
  --collective bcast --collective reduce --report run.json --round-root -- env
also VENTURI_COLLECTIVE=bcast,reduce
also VENTURI_ROUND_ROOT=true
also "VENTURI_REPORT=$(pwd -P)/run.json"
expect 0 "LD_PRELOAD=libm.so.6:" env LD_PRELOAD=libm.so.6 ASAN_OPTIONS=verify_asan_link_order=0 \
  "$moved" run -- env
# Of two entries, the dynamic loader heeds the last.
cc -x c - -o twice <<'END'
#include <unistd.h>
int main(int count, char** words) {
  return execve(words[1], words + 1, (char*[]){"LD_PRELOAD=libdl.so.2", "LD_PRELOAD=libm.so.6",
                                               "ASAN_OPTIONS=verify_asan_link_order=0", NULL});
}
END
expect 0 plain/shim/loader/libventuri.so ./twice "$moved" run -- cat /proc/self/maps
also /libm.so.6
expect 0 'rdma_network' "$venturi" explain allreduce --bytes 64m --ranks 8 --nodes 8 --network rdma
expect 0 'Route:     accelerated' "$venturi" explain allreduce --bytes 64m --ranks 8 --nodes 8 --network tcp
expect 7 '' "$moved" run -- sh -c 'exit 7'
expect 127 'cannot run ./absent' "$moved" run -- ./absent
expect 1 'name the program' "$moved" run --
expect 1 'did you mean --abs-error?' "$moved" run --abs_error 1 -- touch ran
expect 1 'is negative' "$moved" run --abs-error -1 -- touch ran
[[ ! -e ran ]] || fail 'the program ran'
expect 0 'with space/shim/loader/libventuri.so' "$(relocated 'with space')" run -- cat /proc/self/maps
expect 1 colon "$(relocated 'with:colon')" run -- true

for example in "${examples[@]}"; do expect 0 '0 warnings' "$venturi" check --strict "$example"; done
for call in alltoall ialltoall send; do
  expect 0 'Rule "the-rest"' "$venturi" explain "$call" --bytes 32k --ranks 2 --range-error 1e-3 \
    --point-to-point --nonblocking --policy "$3/config/policies/same-bits.toml"
done
printf '[[rule]]\n[[rule]]\ncodec = "lz4"\n' >idle.toml
expect 0 'idle.toml:2: warning: rule "rule-2" can never match' "$venturi" check idle.toml
expect 1 'no warnings' "$venturi" check --strict idle.toml
echo 'min_byte = 1' >>idle.toml
expect 1 'idle.toml:4:1: unknown key' "$venturi" check idle.toml

explain() { "$venturi" explain --policy "$policy" "$@"; }
expect 0 'Rule "fields" (line 4) wins' explain MPI_Bcast --bytes 16m --type float
also 'Codec:     quant'
also 'abs_error 0.0001, rel_error 0.01'
expect 0 'lossy_types leaves this type out' explain bcast --bytes 16m
expect 0 'it needs min_bytes = "256KiB"' explain allgather --bytes 1k --communicator inter
also 'Algorithm: bipartite'
expect 0 native_rule explain reduce --bytes 16m
expect 0 unsupported_op explain allreduce --bytes 16m --op maxloc
expect 0 single_node explain gather --bytes 16m --ranks 8 --nodes 1
expect 0 'keeps the fastest' explain gather --bytes 16m
expect 0 accelerated explain allreduce --bytes 16m
never 'keeps the fastest'
expect 0 'Native MPI is not timed' explain allreduce --bytes 16m --op max --type double
expect 0 'keeps the fastest' explain allreduce --bytes 16m --op max --type int
expect 0 unsupported_op explain allreduce --bytes 16m --op land --type float
expect 0 'keeps the fastest' explain gatherv --bytes 16m
expect 0 'Call: neighbor_alltoallw' explain neighbor --bytes 16m
also 'as on a ring, as 8MiB'
printf '[[rule]]\nmin_bytes = "12m"\nabs_error = 1\nchunk_bytes = "8k"\n' >large.toml
expect 0 'in chunks of up to 8KiB' "$venturi" explain alltoall --bytes 16m --policy large.toml
expect 0 'abs_error 1' "$venturi" explain neighbor_alltoall --bytes 16m --policy large.toml
also "the sender's own buffer"
never 'up to 8KiB'
expect 1 'as many ranks as nodes' explain bcast --bytes 1 --ranks 2 --nodes 3
expect 0 'it needs min_pair_bytes = ' "$venturi" explain alltoall --bytes 1m --ranks 4096
expect 0 'range_error 1e-07' "$venturi" explain alltoall --bytes 2m --ranks 128 --range-error 1e-7
expect 0 'under 1KiB' "$venturi" explain bcast --bytes 1000 --min-bytes 0 --range-error 1e-7
expect 0 'only with --point-to-point' explain send --bytes 1MiB
also 'it needs point_to_point = true'
expect 0 'Rule "default-send" (built in) wins' "$venturi" explain MPI_Isend --bytes 1m --point-to-point \
  --range-error 1e-7
also 'Bound:     range_error 1e-07'
expect 0 'the codec is skipped' "$venturi" explain send --bytes 1m --point-to-point --reproducible no
expect 0 'a message of at least 16KiB' "$venturi" explain send --bytes 1k --point-to-point
expect 0 'a peer on another node' "$venturi" explain send --bytes 1m --nodes 1 --point-to-point
expect 0 'only with --nonblocking' explain iallreduce --bytes 16m --mode observe
expect 0 'Call: iallreduce (sum)' "$venturi" explain allreduce_init --bytes 16m --nonblocking
expect 0 'Native MPI is not timed' "$venturi" explain ibcast --bytes 16m --nonblocking
expect 0 'with and without the bound' "$venturi" explain ibcast --bytes 16m --nonblocking \
  --abs-error 1 --reproducible no
printf '[[rule]]\nprogram = "pw.x"\nabs_error = 1\n' >site.toml
expect 0 'Bound:     abs_error 1' "$venturi" explain bcast --bytes 1m --policy site.toml --program bin/pw.x
expect 0 'it needs program = "pw.x" (see --program)' "$venturi" explain bcast --bytes 1m --policy site.toml
also 'no bound is given'
expect 0 '"default-move" (built in): ' "$venturi" info --abs-error 0.5
also 'abs_error = 0.5'

expect 0 'algorithm tree' "$venturi" simulate bcast 1m --nodes 64 --ranks-per-node 4
also 'no deadlock'
expect 0 'neighbor_alltoallw: ranks 8' "$venturi" simulate neighbor 1m --nodes 8
also '1.000 sizes on the busiest link'
expect 1 'cannot be simulated' "$venturi" simulate bcast 1m --algorithm native
expect 1 'too many to simulate' "$venturi" simulate alltoall 1g --nodes 4096 --ranks-per-node 64 \
  --algorithm direct
expect 0 'each rank: 3 messages to other nodes, 3 within' "$venturi" simulate alltoall 64k --nodes 4 \
  --ranks-per-node 4
also 'no deadlock'
expect 0 'each rank: 1023 messages to other nodes' "$venturi" simulate alltoall 64m --nodes 1024 \
  --ranks-per-node 128
expect 0 'Algorithm: merged' "$venturi" explain alltoall --bytes 16k --ranks 16 --nodes 4 \
  --range-error 1e-7
expect 0 'Algorithm: merged' "$venturi" explain alltoallw --bytes 64k --ranks 16 --nodes 4
expect 0 'native (no_rule: this form is taken only by a rule of yours' "$venturi" explain ialltoallw \
  --bytes 64k --ranks 16 --nodes 4 --nonblocking
printf '[[rule]]\ncollective = "alltoallw"\nnonblocking = true\nmin_link_bytes = "32KiB"\n' >named.toml
expect 0 'Algorithm: merged' "$venturi" explain ialltoallw --bytes 64k --ranks 16 --nodes 4 \
  --policy named.toml
expect 0 'Route:     native' "$venturi" explain alltoallw --bytes 16k --ranks 16 --nodes 4
expect 0 'algorithm merged' "$venturi" simulate alltoallv 64k --nodes 4 --ranks-per-node 4
also 'exchange their sizes. That adds 0.008'
expect 0 'it needs min_link_bytes = ' "$venturi" explain alltoall --bytes 64k --ranks 16 --nodes 8

head -c 8192 /dev/zero >zeros.raw
expect 0 quant "$venturi" bench codecs zeros.raw --type float --abs-error 1d-3
expect 0 'Range bound: 1e-05' "$venturi" bench codecs zeros.raw --type float --range-error 1e-5
expect 1 'after' "$venturi" bench --abs-error 0.5 codecs zeros.raw

# Bcast at 1.8 times native and a ratio of 1.25 leaves 1.2 s of 2.7 s; at a ratio of 8, 0.19 s.
expect 0 'with no settings: about 1.5 s (30% of the run)' \
  "$venturi" report "$report" --all --html page.html --write-policy start.toml
also '(50% of the run)'
[[ $output == 'Will Venturi help?'$'\n''  Yes: 54% of the run goes to bcast'* ]] || fail 'no verdict first'
also 'Next: mpiexec -n 4 venturi run'
expect 0 '&#60;b&#62;app' cat page.html
also '<polyline'
never '<b>'
expect 0 'collective = "bcast"' "$venturi" check --strict start.toml
never _error
echo 'abs_error = 0.01' >>start.toml
expect 1 '--force replaces it' "$venturi" report "$report" --write-policy start.toml
expect 0 'abs_error = 0.01' "$venturi" check --strict start.toml
expect 0 'Wrote the page' "$venturi" report "$report" --html page.html
sed 's/"nodes": 4/"nodes": 1/' "$report" >one-node.json
expect 0 'with no settings: none' "$venturi" report one-node.json
also 'no call left its node'
expect 1 'the report itself' "$venturi" report one-node.json --html ./one-node.json --force
sed -e 's/"bcast"/"alltoallw"/' \
  -e 's/"lossless_ratio"/"range_error": [{"bound": 1e-7, "ratio": 3}], &/' "$report" >pairs.json
expect 0 'gain with range_error' "$venturi" report pairs.json --all --html page.html --write-policy pairs.toml
[[ $output == *'with range_error'*'with abs_error'* ]] || fail 'range_error is not offered first'
expect 0 'ratio against range_error' cat page.html
expect 0 'Next: venturi calibrate' "$venturi" report pairs.json
never 'gain with range_error'
sed -e 's/"lossless_ratio": [0-9.]*/"lossless_ratio": 1.1/' \
  -e 's|"program"|"command": "./bin/app", &|' pairs.json >rough.json
expect 0 'Mainly with an error bound: ' "$venturi" report rough.json
also '-- ./bin/app ...'
expect 0 'min_pair_bytes = ' "$venturi" check --strict pairs.toml
never min_bytes
sed 's/"floating_share": 1.0/"floating_share": 0/' "$report" >bytes.json
expect 0 'goes to bcast between nodes. No bound applies, since the data is sent as MPI_BYTE' "$venturi" report bytes.json
expect 1 'not JSON' "$venturi" report "$policy"
