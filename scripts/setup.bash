# Set-up that the other scripts and .ci/run share. Source it; it only defines functions and variables.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CUDACHECK_BUILD_DIR:-$root/build}
toolkits=${XDG_CACHE_HOME:-$HOME/.cache}/cudacheck

# shellcheck disable=SC2034  # for the scripts that source this file
{
  product_packages=(g++ make cmake pkg-config libabsl-dev libunwind-dev libdw-dev libelf-dev libzydis-dev
    libzstd-dev liblz4-dev nlohmann-json3-dev libcli11-dev libopenblas-pthread-dev libkissfft-dev)
  test_packages=(libgtest-dev libgmock-dev python3 git jq libxml2-utils gdb openmpi-bin file dpkg-dev)
  test_jobs=$(($(nproc) + 1)) # some tests mostly wait
}

say() { printf 'cudacheck set-up: %s\n' "$*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu: make sure that you have the equivalents of $*"
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# Prints the path of the nvcc of a CUDA version from conda-forge, which it installs if need be.
conda_nvcc() {
  local version=$1 prefix=$toolkits/cuda-$1
  if [[ ! -x $prefix/bin/nvcc ]]; then
    say "installing CUDA $version from conda-forge into $prefix"
    "$(conda_client)" create -y -q -p "$prefix" --override-channels -c conda-forge \
      "cuda-nvcc=$version" "cuda-cudart-dev=$version" "cuda-cudart-static=$version" >&2 || return
  fi
  echo "$prefix/bin/nvcc"
}

# Prints the path of a Python with PyCUDA from conda-forge, which it installs if need be.
conda_python() {
  local prefix=$toolkits/python
  if [[ ! -x $prefix/bin/pytest ]]; then
    say "installing Python with PyCUDA from conda-forge into $prefix"
    # Without a driver, conda has to be told that a package for CUDA may be installed.
    CONDA_OVERRIDE_CUDA=12.9 "$(conda_client)" create -y -q -p "$prefix" --override-channels \
      -c conda-forge python=3.13 cuda-version=12.9 pycuda pybind11 pytest >&2 || return
  fi
  echo "$prefix/bin/python"
}

# Debian keeps its toolkit in non-free, which a fresh system leaves out.
enable_non_free() {
  local list=/etc/apt/sources.list.d/cudacheck-non-free.list site release
  grep -q '^ID=debian' /etc/os-release || return 0
  as_root apt-get update -qq
  apt-cache show nvidia-cuda-toolkit 2>/dev/null | grep -q '^Version' && return
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016  # apt expands it
  site=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" 'Component: main' | head -n 1)
  say "adding Debian's contrib and non-free components in $list"
  local keyring=""
  grep -rqs '^Signed-By' /etc/apt/sources.list.d/debian.sources &&
    keyring="[signed-by=$(sed -n 's/^Signed-By: *//p' /etc/apt/sources.list.d/debian.sources | head -n 1)] "
  echo "deb $keyring$site $release contrib non-free" | as_root tee "$list" >/dev/null
}

# Sets nvcc: the one that is there, else a 12.x, which older course code needs.
find_nvcc() {
  nvcc=$(command -v "${NVCC:-nvcc}" || command -v /usr/local/cuda/bin/nvcc) && return
  if conda_client >/dev/null; then
    nvcc=$(conda_nvcc 12.8)
  else
    enable_non_free
    install_packages nvidia-cuda-toolkit
    nvcc=$(command -v nvcc)
  fi
}

# Arguments go to CMake.
configure() {
  cmake -S "$root" -B "$build" -DCUDACHECK_NVCC="$nvcc" "$@" --log-level=WARNING >/dev/null
}
