# shellcheck shell=bash disable=SC2034,SC2154
# Finds or installs the toolchain, for ./dev. enter_toolchain exports it, and sets host_cxx (for the
# sanitizer builds) and toolchain_options (for CMake).

micromamba_url=${CISTERN_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
micromamba_sha256=${CISTERN_MICROMAMBA_SHA256:-366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3}

choose_cache() {
  cache=${CISTERN_CACHE:-${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/cistern}
  # conda's compilers break in a path with white space.
  [[ $cache != *[[:space:]]* ]] || cache=/var/tmp/cistern-$EUID
  mkdir -p "$cache" || die "cannot create $cache; set CISTERN_CACHE to a folder with 8 GB free"
  [[ -O $cache ]] || die "$cache belongs to another user; set CISTERN_CACHE to a folder of your own"
  cache=$(cd "$cache" && pwd)
}

fetch_micromamba() {
  local download=$cache/micromamba.part
  [[ -x $cache/micromamba ]] && return
  say "no micromamba, mamba or conda is on the PATH; fetching $micromamba_url"
  if command -v curl >/dev/null; then
    curl -fsSL --retry 2 -o "$download" "$micromamba_url"
  else
    wget -qO "$download" "$micromamba_url"
  fi || die "could not fetch micromamba with curl or wget; install it, or set CISTERN_MICROMAMBA_URL"
  if [[ $(sha256sum "$download" | cut -d' ' -f1) != "$micromamba_sha256" ]]; then
    rm -f "$download"
    die "the download's checksum is not $micromamba_sha256, so it was deleted"
  fi
  chmod +x "$download" && mv "$download" "$cache/micromamba"
}

# install_environment DESCRIPTION < ENVIRONMENT_FILE: sets `prefix`. Each file gets a folder of its own.
install_environment() {
  local packages installer
  packages=$(cat)
  choose_cache
  prefix=$cache/env-$(grep -o '^[^#]*' <<<"$packages" | sha256sum | cut -c1-12)
  [[ -e $prefix/complete ]] && return
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the packaged toolchain is for Linux on x86-64; use plain CMake here"

  say "installing from conda-forge into $prefix: $1"
  exec 9>"$cache/lock"
  wait_for_lock 9
  if [[ ! -e $prefix/complete ]]; then
    installer=$(type -P micromamba || type -P mamba || type -P conda) || { fetch_micromamba && installer=$cache/micromamba; }
    rm -rf "$prefix"
    echo "$packages" >"$cache/environment.yml"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} MAMBA_ALWAYS_YES=true CONDA_ALWAYS_YES=true \
      "$installer" env create --quiet --prefix "$prefix" --file "$cache/environment.yml" >&2 ||
      die "the installation failed; run the same command to try again"
    touch "$prefix/complete"
  fi
  exec 9>&-
}

use_prefix() {
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

use_packaged_compiler() {
  install_environment "DPC++ 2025.3.2 with its CPU device, and the build and test tools. They take about 6 GB
     on disk. Intel's licence applies to DPC++; to use a SYCL compiler of your own, set CISTERN_CXX." <"$root/environment.yml"
  use_prefix
  local triple=x86_64-conda-linux-gnu
  # The package's own settings, plus the path that lets a program find the SYCL runtime.
  export ICPXCFG=$prefix/cistern-icpx.cfg ICXCFG=$prefix/bin/$triple-icx.cfg
  [[ -e $ICPXCFG ]] || echo "$(<"$prefix/bin/$triple-icpx.cfg") --start-no-unused-arguments" \
    "-Wl,-rpath,$prefix/lib,-rpath-link,$prefix/lib --end-no-unused-arguments" >"$ICPXCFG"
  export CXX=$prefix/bin/icpx CC=$prefix/bin/$triple-gcc FC=$prefix/bin/$triple-gfortran
  host_cxx=$prefix/bin/$triple-g++
  toolchain_options=(-DCISTERN_WARNINGS_AS_ERRORS=ON -DCISTERN_REQUIRE_OPTIONAL=ON -DCISTERN_BUILD_PYTHON=ON
    -DPython_EXECUTABLE="$prefix/bin/python")
}

has_dependencies() {
  command -v cmake >/dev/null && command -v ninja >/dev/null &&
    printf '#include <%s>\n' fmt/format.h CLI/CLI.hpp nlohmann/json.hpp gtest/gtest.h zlib.h | "$host_cxx" -x c++ -std=c++20 -E - &>/dev/null
}

use_packaged_tools() {
  install_environment "the tools for building, testing and the manual, without a compiler (about 1 GB)." \
    < <(grep -Ev 'dpcpp_|clang|gxx_|gfortran_|mpich|sundials|pytorch' "$root/environment.yml")
  use_prefix
}

use_own_compiler() {
  export CXX=$1
  host_cxx=$(type -P g++ || type -P clang++ || echo "$1")
  toolchain_options=()
  if [[ ${1##*/} == acpp ]]; then # its CMake package wraps an ordinary compiler
    CXX=$(type -P clang++ || echo "$host_cxx")
    toolchain_options=(-DCISTERN_SYCL=adaptivecpp -DAdaptiveCpp_ROOT="$(dirname "$(readlink -f "$1")")/..")
  fi
  has_dependencies || use_packaged_tools
}

takes_sycl() { [[ ${1##*/} == acpp ]] || "$1" -fsycl -x c++ -E - <<<'#include <sycl/aspects.hpp>' &>/dev/null; }

enter_toolchain() {
  local found
  if [[ -n ${CISTERN_CXX:-} ]]; then
    found=$(type -P "$CISTERN_CXX") || die "CISTERN_CXX is $CISTERN_CXX, which is not a program"
    takes_sycl "$found" || die "CISTERN_CXX is $CISTERN_CXX, which is neither acpp nor a compiler that takes -fsycl"
  else
    for found in "${CXX:-}" icpx acpp clang++ ""; do
      found=$(type -P "$found") && takes_sycl "$found" && break
    done
  fi
  if [[ -z $found || ${ICPXCFG:-} == "${found%/bin/*}/cistern-icpx.cfg" ]]; then
    use_packaged_compiler
  else
    use_own_compiler "$found"
  fi
}
