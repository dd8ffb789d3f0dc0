# shellcheck shell=bash
# What the set-up scripts share. Sourcing it moves to the top of the source tree.
script=$(readlink -f "$0")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." || exit
build_dir=${BUILD_DIR:-build}

readonly build_packages=(
  g++ gfortran meson ninja-build pkgconf cmake
  mpich libmpich-dev openmpi-bin libopenmpi-dev
  libzfp-dev liblz4-dev libhwy-dev libtomlplusplus-dev libfmt-dev nlohmann-json3-dev libcli11-dev
  libsuitesparse-dev catch2 iproute2 jq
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

# Installs what is missing of the packages that the build needs and of those given.
install_packages() {
  command -v apt-get >/dev/null ||
    fail "this script needs Debian's apt-get; the README shows how to build with Meson alone"
  local package missing=() as_root=()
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
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Builds the given Ninja targets, or all. A compiler can take 1 GB, so there is only one a core.
build() {
  say "Building in $build_dir"
  [[ -f $build_dir/build.ninja ]] || meson setup "$build_dir"
  ninja -C "$build_dir" -j "$(nproc)" "$@"
}
