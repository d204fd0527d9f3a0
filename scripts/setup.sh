#!/usr/bin/env bash
# Sourced by the other scripts: installs Debian's packages if they are missing, then the project into .venv.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if command -v apt-get >/dev/null; then
    packages=(xvfb xauth fonts-dejavu-core libgl1-mesa-dri libglx-mesa0 libgl1 libegl1 libglib2.0-0
        libxkbcommon-x11-0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
        libxcb-xinerama0 libxcb-cursor0 libxcb-shape0 libdbus-1-3 libfontconfig1
        ${extra_packages[@]+"${extra_packages[@]}"})
    python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
    if ! plan=$(apt-get --simulate --no-upgrade install "${packages[@]}" 2>/dev/null) || grep -q '^Inst' <<<"$plan"; then
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-upgrade --no-install-recommends "${packages[@]}" >/dev/null
    fi
fi

unset PYTHONDONTWRITEBYTECODE  # only what gets imported is compiled, and then only once
if ! cmp -s "$root/pyproject.toml" "$root/.venv/installed.toml"; then
    echo "Installing napari-vib into $root/.venv"
    python3 -m venv "$root/.venv"
    # A local CPU build of PyTorch, if pip is shown one, spares gigabytes of GPU libraries.
    "$root/.venv/bin/python" -m pip download --quiet --no-index --no-deps --dest "$root/.venv/wheels" torch 2>/dev/null &&
        "$root/.venv/bin/python" -m pip install --quiet --no-compile "$root"/.venv/wheels/torch-*.whl
    "$root/.venv/bin/python" -m pip install --quiet --no-compile --editable "$root[dev]"
    cp "$root/pyproject.toml" "$root/.venv/installed.toml"
fi
export PATH="$root/.venv/bin:$PATH"
