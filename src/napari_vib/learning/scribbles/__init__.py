"""Golub's pixel classifier: a few strokes for each class label the rest of the image."""

from .classifier import METHODS, Classifier
from .learner import Learner, learn
from .scoring import centres, performance_index

__all__ = ["METHODS", "Classifier", "Learner", "centres", "learn", "performance_index"]
