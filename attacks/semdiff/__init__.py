"""SemDiff: adversarial edits along semantic attributes of a diffusion model."""
