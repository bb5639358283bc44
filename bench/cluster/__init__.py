"""One run over several devices, or over a Slurm cluster, all through the shared cache."""
