"""The registration methods. Each is a module with a `METHOD`, and one line here."""

from ..pair import Method
from . import affine, center, diffusion, gray, landmark, surface, warp

METHODS: dict[str, Method] = {
    "warp": warp.METHOD,
    "affine": affine.METHOD,
    "gray": gray.METHOD,
    "center": center.METHOD,
    "surface": surface.METHOD,
    "diffusion": diffusion.METHOD,
    "landmark": landmark.METHOD,
}
