"""The work that needs torch: sampling, training, attacking, classifying and encoding.

This file is the pipeline's one door to it. Each module is imported when it is first used, as in
`compute.attack.attempt(...)`, so a run that finds everything in the cache never loads torch.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
