# shellcheck shell=bash
# Sourced by the scripts that use LLVM 22 or other Debian packages.
PATH=/usr/lib/llvm-22/bin:$PATH

# need PACKAGE...: install those that are missing.
need() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  if [ "$(id -u)" != 0 ]; then
    echo "install these first: sudo apt-get install $*" >&2
    return 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq "$@" >/dev/null
}
