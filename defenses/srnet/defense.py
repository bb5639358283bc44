"""SRNet as a detector in front of the victim."""

from bench import Context, Defended, Detector, Score

from .network import SrnetNetwork
from .training import SrnetSettings, SrnetTraining


class Srnet(Detector, SrnetSettings):
    """Rejects images that a steganalysis network takes for attacked."""

    def preparation(self) -> SrnetTraining:
        return SrnetTraining(**self.model_dump(include=set(SrnetSettings.model_fields)))

    def remark(self) -> str:
        return f"trained on {', '.join(self.attacks)}, without adaptation"

    def scorer(self, classifier: Defended, context: Context) -> Score:
        network = SrnetNetwork()
        network.load_state_dict(context.prepared)
        metered = context.metered(network)
        return lambda images, logits: metered(images)
