"""Fitting the models that a task ships."""
