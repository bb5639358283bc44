"""An adversarially trained classifier in the victim's place."""

from bench import Context, Decision, Defended, Defense, Role


class AdversarialTraining(Defense):
    """Replaces the victim with the task's robust classifier."""

    def uses(self) -> set[Role]:
        return {"robust"}

    def remark(self) -> str:
        return "another model answers, so rows that are not adaptive measure transfer"

    def defend(self, classifier: Defended, context: Context) -> Defended:
        return lambda images: Decision(context.robust(images))
