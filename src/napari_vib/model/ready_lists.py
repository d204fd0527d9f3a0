"""Neuropil lists that need no typing."""

from .neuropils import Neuropil, Neuropils

# The order is that of the Virtual Insect Brain protocol's standard brain.
_CLASSIC = (
    ("medulla", "#e6413c", True),
    ("lobula", "#f08c28", True),
    ("lobula_plate", "#f5d23c", True),
    ("mushroom_body", "#dc50dc", True),
    ("ellipsoid_body", "#28c8b4", False),
    ("noduli", "#b4f050", False),
    ("fan_shaped_body", "#32b446", False),
    ("protocerebral_bridge", "#8ce6a0", False),
    ("antennal_nerve", "#8278ff", True),
    ("antennal_lobe", "#3c96f0", True),
    ("lateral_horn", "#b4825a", True),
)


def classic() -> Neuropils:
    """The 18 neuropils of the first Drosophila standard brain."""
    sided = [
        (name + side, color)
        for name, color, paired in _CLASSIC
        for side in (("_r", "_l") if paired else ("",))
    ]
    return Neuropils(Neuropil(value, name, color) for value, (name, color) in enumerate(sided, 1))
