#!/bin/bash
# `venturi run` on programs that bring run-time libraries of their own.
# Usage: runtimes_test.sh CASE VENTURI ARGUMENT..., with MPIEXEC set for the cases that start a job.
set -euo pipefail

venturi=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset "${!VENTURI_@}" LD_PRELOAD ASAN_OPTIONS

fail() {
  echo "$1" >&2
  exit 1
}

# accelerated PROGRAM VARIABLE=VALUE...
accelerated() {
  timeout 100 "$MPIEXEC" -n 2 env "${@:2}" "$venturi" run --min-nodes 1 --min-bytes 0 \
    --report "$scratch/report.json" -- "$1"
  grep -q '"accelerated"' "$scratch/report.json" || fail "$(cat "$scratch/report.json")"
}

# old_libstdcxx PROGRAM BACK_END
old_libstdcxx() {
  # As old as can be: it has none of the versions that a C++ program asks for.
  echo 'GLIBCXX_3.3 {};' >"$scratch/versions"
  cc -shared -x c /dev/null -o "$scratch/libstdc++.so.6" \
    -Wl,-soname,libstdc++.so.6,--version-script="$scratch/versions"
  accelerated "$1" "LD_LIBRARY_PATH=$scratch" LD_PRELOAD=libstdc++.so.6

  local needed symbols
  needed=$(ldd "$2")
  [[ $needed != *libstdc++* && $needed == *libgcc_s* ]] || fail "$needed"
  symbols=$(nm --dynamic --demangle "$2" "$venturi")
  if grep -E '(std|fmt|hwy)::| [A-Za-z] operator|__cxa_throw|__gxx' <<<"$symbols"; then
    fail 'a program could meet or replace these'
  fi
}

# address_sanitizer PROGRAM
address_sanitizer() {
  # Every MPI leaks, so the job ends well only if the user's option arrives.
  accelerated "$1" ASAN_OPTIONS=detect_leaks=0

  echo 'int main(void) { return 0; }' | cc -fsanitize=address -x c - -o "$scratch/serial"
  local library status=0
  library=$("$venturi" run -- printenv LD_PRELOAD)
  LSAN_OPTIONS=detect_leaks=0 LD_PRELOAD=$library "$scratch/serial"

  # The program's own default options still hold.
  cc -fsanitize=address -x c - -o "$scratch/faulty" <<'END'
const char* __asan_default_options(void) { return "exitcode=9:symbolize=0"; }
int main(int count, char** words) { return ((volatile char*)__builtin_malloc(1))[count]; }
END
  LD_PRELOAD=$library "$scratch/faulty" 2>"$scratch/errors" || status=$?
  if ((status != 9)) || ! grep -q heap-buffer-overflow "$scratch/errors"; then
    fail "status $status: $(cat "$scratch/errors")"
  fi
}

# instruction_set HIGHWAYS_CHOICE
instruction_set() {
  local info
  info=$("$venturi" info)
  grep -qx "instruction set: $("$1")" <<<"$info" || fail "$info"
}

"$1" "${@:3}"
