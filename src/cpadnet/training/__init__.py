"""Training: recipes, the noise simulator, the loop and export. Needs the `train` extra."""
