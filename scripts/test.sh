#!/usr/bin/env bash
# Sets everything up and runs the tests, on a virtual screen where there is one. Arguments go to pytest.
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root"
if command -v xvfb-run >/dev/null; then
    exec xvfb-run --auto-servernum --server-args='-screen 0 1366x768x24' pytest "$@"
fi
exec pytest "$@"
