"""Diffusion Attack (Guo et al.): adversarial style transfer. It is not DiffAttack."""
