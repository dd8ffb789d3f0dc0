#!/bin/bash
# What `meson install` delivers, and that it runs from another place.
# Usage: install_test.sh BUILD_FOLDER PREFIX PROGRAM, with MPIEXEC set.
set -euo pipefail

program=$(realpath "$3")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset "${!VENTURI_@}" LD_PRELOAD
meson install -C "$1" --no-rebuild --quiet --destdir "$scratch"
cd "$scratch$2"
venturi=$PWD/bin/venturi

fail() {
  echo "$1" >&2
  exit 1
}

output=$(timeout 60 "$MPIEXEC" -n 2 "$venturi" run --min-nodes 1 --min-bytes 0 --log trace \
  -- "$program" 2>&1)
[[ $(grep -c ': accelerated' <<<"$output") == 2 ]] || fail "$output"

for file in doc/venturi/{README.md,docs/install.md} venturi/{examples/si32.in,testbed/crowded.c}; do
  [[ -s share/$file ]] || fail "missing: $file"
done
share/venturi/testbed/cluster --help >/dev/null

version=$("$venturi" --version)
grep -qF "local prefix = [[$2]]" "share/modulefiles/${version/ //}.lua" || fail 'wrong module file'

page=$(sed 's/\\-/-/g' share/man/man1/venturi.1)
for command in $("$venturi" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\).*/\1/p'); do
  for word in "venturi $command" $("$venturi" "$command" --help | grep -oE -- '--[a-z-]+'); do
    [[ $word == --help || $page == *"$word"* ]] || fail "the man page lacks $word"
  done
done

# Linked in or not needed: a node has only the runtimes and its MPI. lz4 and CHOLMOD are shared
# where they have no usable archive.
needed=$(find . -type f -executable -exec objdump -p {} + 2>/dev/null | grep NEEDED || true)
[[ $needed == *libc.so* ]] || fail 'objdump found nothing'
if grep -E 'lib(fmt|hwy|toml|zfp|stdc)' <<<"$needed"; then fail 'a node would need these'; fi
