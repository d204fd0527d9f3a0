#!/usr/bin/env bash
# Sets everything up and runs the demo. Arguments go to `napari-vib demo`.
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
exec napari-vib demo "$@"
