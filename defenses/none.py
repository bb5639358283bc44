"""The baseline that every table carries."""

from bench import Context, Defended, Defense


class NoDefense(Defense):
    """The victim as it is."""

    def defend(self, classifier: Defended, context: Context) -> Defended:
        return classifier
