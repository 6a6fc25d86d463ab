# shellcheck shell=bash
# Sourced by the shell scripts: names the development folder and the ROCm inside it.
export RJITSU_DEV_DIR=${RJITSU_DEV_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rjitsu-dev}
export RJITSU_ROCM=$RJITSU_DEV_DIR/rocm
# LLVM 22's tools, also under their plain names.
export PATH=/usr/lib/llvm-22/bin:$PATH
