"""Fits that do not count, each with the best attempt to look at."""

from ..errors import FitFailed
from ..model import Transform, Verdict


class FitRefused(FitFailed):
    """No pose stands clearly above its rivals. `attempt` is the best one's transform."""

    def __init__(self, message: str, attempt: Transform | None = None) -> None:
        super().__init__(message)
        self.attempt = attempt


class DoubtfulFit(FitRefused):
    """The best pose may be right. It counts once someone has looked at it, and accepts it."""


def refusal(specimen: str, template: str, attempt: Transform) -> FitRefused:
    """The error for an attempt whose evidence is not sound."""
    evidence = attempt.evidence
    assert evidence
    scores = f"The best pose scores {max(evidence.score, 0):.2f} of 1, and a wrong one {evidence.rival:.2f}"
    if evidence.verdict == Verdict.DOUBTFUL:
        return DoubtfulFit(f"{specimen} has a fit that is doubtful. {scores}. {evidence.cause}", attempt)
    return FitRefused(
        f"{specimen} does not fit the template, {template}. {scores}. {evidence.cause}", attempt
    )
