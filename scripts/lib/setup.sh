# shellcheck shell=bash
# Takes a checkout from nothing to a finished build. Source it, then call
#
#   perch_setup [TARGET...]
#
# which installs what is missing and builds the targets (all, by default) into $perch_build.

perch_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
perch_build=$perch_root/build

# With paths hashed relative to the checkout, a clone in another folder reuses this one's objects.
export CCACHE_BASEDIR=$perch_root CCACHE_NOHASHDIR=1

perch_say() { printf 'perch: %s\n' "$*" >&2; }

perch_is_debian_12() {
  grep -qx 'ID=debian' /etc/os-release 2>/dev/null && grep -qx 'VERSION_ID="12"' /etc/os-release
}

perch_is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# perch_install_packages FILE: installs the Debian packages that FILE lists, one on each line.
perch_install_packages() {
  local wanted=() missing=() as_root=() package
  mapfile -t wanted < <(grep -v '^\s*\(#\|$\)' "$1" | sort -u)

  if ! perch_is_debian_12; then
    perch_say "this is not Debian 12, so nothing is installed for you. You need the equivalents of:"
    perch_say "  ${wanted[*]}"
    return
  fi

  for package in "${wanted[@]}"; do
    perch_is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  perch_say "installing the missing packages: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      perch_say "that needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${as_root[@]}" apt-get update -qq || perch_say "apt-get update failed; trying the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# perch_conda_create FOLDER PACKAGE...: makes an environment from conda-forge. Returns 2 without a client.
perch_conda_create() {
  local folder=$1 client
  shift
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    perch_say "getting $* from conda-forge with $client"
    rm -rf "$folder"
    mkdir -p "$(dirname "$folder")"
    "$client" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
      return 1
    return 0
  done
  return 2
}

perch_holds_cuda_tools() {
  [[ -x $1/bin/ptxas ]] && compgen -G "$1/nvvm/libdevice/libdevice*.bc" >/dev/null
}

# Prints the folder that holds bin/ptxas and nvvm/libdevice, if there is one.
perch_find_cuda_tools() {
  local ptxas folder candidates=("$perch_build/cuda" "${CUDA_HOME:-}" "${CUDA_PATH:-}")
  if ptxas=$(command -v ptxas); then
    candidates+=("$(dirname "$(dirname "$(readlink -f "$ptxas")")")")
  fi
  for folder in "${candidates[@]}" /usr/local/cuda /opt/cuda; do
    if [[ -n $folder ]] && perch_holds_cuda_tools "$folder"; then
      printf '%s\n' "$folder"
      return 0
    fi
  done
  return 1
}

# Perch works without ptxas and libdevice, so failing to get them is a notice and not an error.
perch_get_cuda_tools() {
  local status=0
  perch_find_cuda_tools >/dev/null && return 0
  # This package holds ptxas, and depends on the part of cuda-nvvm that holds libdevice.
  perch_conda_create "$perch_build/cuda" cuda-nvcc-tools || status=$?
  perch_holds_cuda_tools "$perch_build/cuda" && return 0

  if ((status == 2)); then
    perch_say "found no CUDA toolkit, and no micromamba, mamba or conda to get ptxas and libdevice with."
  else
    perch_say "found no CUDA toolkit, and could not get ptxas and libdevice from conda-forge."
  fi
  perch_say "  Without libdevice, loops that call math functions such as sin or exp stay on the CPU."
  perch_say "  Without ptxas, kernels are not checked when they are compiled, and no cubin is stored."
  perch_say "  The tests that need either are skipped."
}

# Debian's Numba is too old for the Python package. This one is outside the checkout, so that a fresh clone
# starts warm.
perch_numba_version=0.68
perch_numba=${XDG_CACHE_HOME:-$HOME/.cache}/perch-python/numba-$perch_numba_version

# Prints a Python that has Numba, pytest, mypy, pip and setuptools, if there is one.
perch_find_python() {
  if [[ -n ${PERCH_PYTHON:-} ]]; then
    printf '%s\n' "$PERCH_PYTHON"
  elif [[ -e $perch_numba/complete ]]; then
    printf '%s\n' "$perch_numba/bin/python"
  else
    return 1
  fi
}

perch_get_numba() {
  local status=0
  perch_find_python >/dev/null && return 0
  perch_conda_create "$perch_numba" python=3.11 "numba=$perch_numba_version" pytest mypy pip setuptools ||
    status=$?
  if ((status == 0)); then
    touch "$perch_numba/complete"
    return
  fi

  if ((status == 2)); then
    perch_say "found no micromamba, mamba or conda to get Numba with."
  else
    perch_say "could not get Numba from conda-forge."
  fi
  perch_say "  The Python package's tests and type checks are skipped, unless PERCH_PYTHON names a Python with"
  perch_say "  Numba $perch_numba_version, pytest, mypy, pip and setuptools."
}

# perch_configure FOLDER [CMAKE-OPTION...]
perch_configure() {
  local folder=$1 tool
  shift
  for tool in cmake ninja clang-22 clang++-22; do
    if ! command -v "$tool" >/dev/null; then
      perch_say "cannot build: $tool is not on PATH"
      return 1
    fi
  done
  if command -v ccache >/dev/null; then
    set -- -DCCACHE_PROGRAM="$perch_root/scripts/lib/ccache-anywhere" "$@"
  fi
  CC=clang-22 CXX=clang++-22 cmake -S "$perch_root" -B "$folder" -G Ninja --log-level=WARNING "$@"
}

perch_setup() {
  perch_install_packages "$perch_root/scripts/packages.txt" &&
    perch_get_cuda_tools &&
    perch_configure "$perch_build" &&
    cmake --build "$perch_build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}
