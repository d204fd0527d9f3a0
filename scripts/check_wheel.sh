#!/usr/bin/env bash
# Builds the wheel, and runs the demo from it outside this folder. The dependencies are the current environment's.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python -m pip wheel --quiet --no-deps --wheel-dir "$work" "$root"
python -m pip install --quiet --no-deps --target "$work/installed" "$work"/*.whl
cd "$work"
export PYTHONPATH="$work/installed"
python -c 'import napari_vib, sys; sys.exit("installed" not in napari_vib.__file__)'
npe2 validate installed/napari_vib/napari.yaml
python -m napari_vib demo --no-gui | tail -1
