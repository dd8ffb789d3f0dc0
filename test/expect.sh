# shellcheck shell=bash
# Checks of a command's exit status and output, for the tests that are scripts.

fail() {
  printf 'line %s: %s\n%s\n' "${BASH_LINENO[*]}" "$1" "$output" >&2
  exit 1
}

# expect STATUS TEXT COMMAND...
expect() {
  local status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" ]] || fail "exit status $status, not $1"
  also "$2"
}
also() { [[ $output == *"$1"* ]] || fail "missing: $1"; }
never() { [[ $output != *"$1"* ]] || fail "unwanted: $1"; }
