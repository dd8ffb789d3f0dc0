# shellcheck shell=bash
# What the set-up scripts share. Sourcing it moves to the top of the source tree.
script=$(readlink -f "$0")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." || exit
build_dir=${BUILD_DIR:-build}
as_root=()

readonly build_packages=(
  g++ gfortran meson ninja-build pkgconf cmake
  mpich libmpich-dev openmpi-bin libopenmpi-dev
  libzfp-dev liblz4-dev libhwy-dev libtomlplusplus-dev libfmt-dev nlohmann-json3-dev libcli11-dev
  libdw-dev libsuitesparse-dev catch2 iproute2 jq
)

say() { echo "== $*"; }

fail() {
  echo "$(basename "$0"): $1" >&2
  exit "${2:-1}"
}

# A script's help is the comment at its head.
answer_help() {
  [[ ${1:-} == -h || ${1:-} == --help ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "$script"
  exit
}

take_no_arguments() {
  answer_help "$@"
  (($# == 0)) || fail "unknown argument '$1'; see --help" 2
}

# Runs apt-get as soon as no other package manager holds its locks. Its own DPkg::Lock::Timeout
# covers neither the lock on the lists nor that on the downloads.
apt_get() {
  local errors lock waited=false
  until errors=$("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive \
    apt-get -qq "$@" 2>&1 >/dev/null); do
    lock=$(grep -m1 'Could not get lock' <<<"$errors") || fail "apt-get $1 failed: $errors"
    $waited || say "Waiting for another package manager. ${lock#E: }"
    waited=true
    sleep 2
  done
  [[ -z $errors ]] || echo "$errors" >&2
}

# Installs what is missing of the packages that the build needs and of those given.
install_packages() {
  command -v apt-get >/dev/null ||
    fail "this script needs Debian's apt-get; the README shows how to build with Meson alone"
  local package missing=()
  for package in "${build_packages[@]}" "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing missing packages: ${missing[*]}"
  if ((EUID != 0)); then
    as_root=(sudo)
    sudo true 2>/dev/null || fail "installing needs root, and sudo is missing or refused. As root, run:
  apt-get update && apt-get install ${missing[*]}"
  fi
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# Builds the given Ninja targets, or all. A compiler can take 1 GB, so there is only one a core.
build() {
  say "Building in $build_dir"
  [[ -f $build_dir/build.ninja ]] || meson setup "$build_dir"
  ninja -C "$build_dir" -j "$(nproc)" "$@"
}
