"""Scoring models on pairs, and reporting the scores."""

from cpadnet.evaluation.metrics import Scores, score
from cpadnet.evaluation.results import Method, Result
from cpadnet.evaluation.scoring import evaluate

__all__ = ["Method", "Result", "Scores", "evaluate", "score"]
