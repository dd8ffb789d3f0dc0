#!/bin/bash
# Building and setting up on machines unlike this one. Usage: setup_test.sh CASE SOURCE_TREE
set -euo pipefail
# shellcheck source=test/expect.sh
source "$2/test/expect.sh"
cd "$2"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# mock PROGRAM SCRIPT
mock() {
  printf '#!/bin/sh\n%s\n' "$2" >"$scratch/$1"
  chmod +x "$scratch/$1"
}

package_lock() {
  local install=(env "PATH=$scratch:$PATH" bash -ec 'source tools/setup/common.sh; install_packages')
  mock dpkg-query 'exit 1'
  mock sudo 'exec "$@"'
  mock sleep ''
  # Each command finds the lock taken twice.
  mock apt-get "echo >>'$scratch'/\$2
    [ \$(wc -l <'$scratch'/\$2) -le 2 ] || exit 0
    echo \"E: Could not get lock for \$2. It is held by process 7\" >&2; exit 100"
  expect 0 'Waiting for another package manager. Could not get lock for update' "${install[@]}"
  also 'lock for install'
  expect 0 '6 total' wc -l "$scratch"/{update,install}

  mock apt-get 'echo "E: Unable to locate package" >&2; exit 100'
  expect 1 'Unable to locate package' "${install[@]}"
}

# Newer releases of fmt have `format` only in format.h, and `join` only in ranges.h.
fmt_headers() {
  local folders=(algorithms compress config shim test tools) joining
  expect 1 '' grep -r '^#include <fmt/core.h>' "${folders[@]}"
  mapfile -t joining < <(grep -rl --include='*.cpp' --include='*.h' fmt::join "${folders[@]}")
  expect 0 '' grep -L '^#include <fmt/ranges.h>' "${joining[@]}"
  [[ -z $output ]] || fail 'these lack ranges.h'
}

only_mvapich() {
  local folders folder
  IFS=: read -ra folders <<<"${PKG_CONFIG_PATH:-}:$(pkg-config --variable=pc_path pkg-config)"
  for folder in "${folders[@]}"; do
    [[ ! -d $folder ]] || find "$folder/" -maxdepth 1 -name '*.pc' -exec cp -nL -t "$scratch" {} +
  done
  mv "$scratch"/{mpich,mvapich}.pc
  rm -f "$scratch"/ompi*.pc
  expect 0 'mvapich found: YES' env -u PKG_CONFIG_PATH "PKG_CONFIG_LIBDIR=$scratch" \
    meson setup "$scratch/build" -Dtests=false
  expect 0 libventuri-mpich.so ninja -C "$scratch/build" -t targets all
}

"$1"
