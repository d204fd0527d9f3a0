"""Each line's expression per neuropil: how it is scored, stored and asked for."""

from .expression import Expression, expression_of
from .lines import Lines
from .questions import Answer
from .store import Catalogue

__all__ = ["Answer", "Catalogue", "Expression", "Lines", "expression_of"]
