#!/bin/sh
# Runs a command with loopback as its only network, a cleared environment, and no root, which Claude Code refuses.
set -eu
if [ "${1-}" = --inside ]; then
  shift
  PATH="$PATH:/usr/sbin:/sbin" ip link set lo up
  exec unshare --user --map-user=1000 --map-group=1000 "$@"
fi
exec env -i PATH="$PATH" HOME=/nonexistent NO_COLOR="${NO_COLOR-}" TMPDIR="${TMPDIR:-/tmp}" \
  SPINNEY_TEST_REQUIRE_ALL="${SPINNEY_TEST_REQUIRE_ALL-}" \
  unshare --user --map-root-user --net sh "$0" --inside "$@"
