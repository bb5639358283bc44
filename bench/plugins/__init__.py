"""What attacks, defenses and metrics implement, and how the harness finds them."""
