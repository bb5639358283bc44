"""An example plugin: an attack, a defense and a metric."""
