"""The steps of a run, each cached under a hash of its inputs."""
