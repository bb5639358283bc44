"""Image-quality metrics through pyiqa, the optional extra `iqa`."""
