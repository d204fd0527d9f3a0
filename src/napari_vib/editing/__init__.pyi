from .editor import Editor as Editor
from .interpolation import interpolate as interpolate
from .patches import Patch as Patch
from .patches import Plane as Plane
from .patches import Region as Region
