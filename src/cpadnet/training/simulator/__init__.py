"""Simulated noise over clean photos, in batches on the training device."""

from cpadnet.training.simulator.dice import Dice
from cpadnet.training.simulator.imitation import Imitation
from cpadnet.training.simulator.scenes import Scenes
from cpadnet.training.simulator.shots import Shots

__all__ = ["Dice", "Imitation", "Scenes", "Shots"]
