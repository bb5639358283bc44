"""What the built-in randomised defenses share."""

from pydantic import Field

from bench import Defense


class Randomised(Defense):
    """It draws only with `context.randn`, so that a batch can be scored at once."""

    eot: int = Field(4, ge=1, le=256)
    """How many draws an adaptive attack averages over."""

    def draws(self) -> int:
        return self.eot

    def draws_by_image(self) -> bool:
        return True
