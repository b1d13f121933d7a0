# shellcheck shell=bash
# Shared by the scripts beside it, and by CI.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$cores}

# The most elements in a test's case, for fibers, emulators and sanitizers. The second budget allows
# matrices of order 73, and the derivatives change their strategy at 65.
# shellcheck disable=SC2034  # the scripts that source this file use them
small_budget=131072 small_matrix_budget=18000

say() { echo "gradkern: $*" >&2; }

die() {
  say "$@"
  exit 1
}

has() { command -v "$1" >/dev/null; }

# Installs those of the Debian or Ubuntu packages that are missing. Fails if it can't.
install_packages() {
  has dpkg-query && has apt-get || return 1
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing missing packages with apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the packages may be in another.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# For libraries that CMake can also fetch.
want_libraries() {
  has ninja || has make || set -- "$@" ninja-build
  install_packages "$@" || say "installed nothing; CMake fetches the libraries that it can't find"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  if has ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake --preset "$@" --log-level=WARNING >/dev/null
}

# Sets `peers` to a Python environment with the three frameworks. PEERS names its folder, and PYTHON
# the interpreter that makes it.
install_peers() {
  peers=${PEERS:-build/peers}
  if [[ ! -e $peers/installed ]]; then
    say "installing PyTorch, JAX and PaddlePaddle (about 7 GB) in $peers"
    "${PYTHON:-python3}" -m venv "$peers"
    "$peers/bin/pip" install torch jax paddlepaddle
    touch "$peers/installed"
  fi
}

# run_gtest REPORT FILTER COMMAND...: fails unless a test ran, and none failed.
run_gtest() {
  rm -f "$1"
  "${@:3}" --gtest_filter="$2" --gtest_output="xml:$1" --gtest_brief=1 | sed '/: Skipped$/,+1d'
  grep -q 'result="completed"' "$1" || die "no test of ${*:3} matches $2"
}

# Also builds the PyTorch extension into that environment, or brings it up to date.
install_peers_and_extension() {
  install_peers
  want_libraries libeigen3-dev
  say "building the PyTorch extension, which takes minutes the first time"
  "$peers/bin/pip" install --quiet scikit-build-core
  "$peers/bin/pip" install --quiet --no-build-isolation ./examples/pytorch \
    -C build-dir="$PWD/build/extension"
}
