"""The strong suite of attacks inside an ℓ∞ ball, after AutoAttack (Croce and Hein)."""
