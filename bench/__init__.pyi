from .api.board import Leaderboard as Leaderboard, leaderboard as leaderboard
from .api.cache import Cache as Cache
from .api.measuring import audit as audit, score as score
from .api.running import run as run
from .api.setting_up import check as check, fetch as fetch, installed as installed
from .api.training import Trainer as Trainer
from .data.images import read_image as read_image
from .data.listing import Listed as Listed, read_listing as read_listing
from .errors import (
    BenchError as BenchError,
    UnsupportedError as UnsupportedError,
    first_line as first_line,
    unknown as unknown,
)
from .hub.files import CLIP_FILES as CLIP_FILES, download as download
from .interface.attack import Attack as Attack, Output as Output, Terms as Terms
from .interface.base import Preparation as Preparation
from .interface.batch import Batch as Batch
from .interface.context import Context as Context, TrainingContext as TrainingContext
from .interface.decision import Decision as Decision, Defended as Defended
from .interface.defense import (
    Defense as Defense,
    Detector as Detector,
    Score as Score,
    Transform as Transform,
)
from .interface.encoder import Encode as Encode, Encoder as Encoder
from .interface.image_metric import ImageMetric as ImageMetric, Reference as Reference
from .interface.metric import Metric as Metric
from .interface.stopping import Stopping as Stopping
from .models.classifier import load_classifier as load_classifier
from .models.clip import Clip as Clip
from .models.diffusion import Diffusion as Diffusion, to_image as to_image, to_sample as to_sample
from .models.files import download_url as download_url
from .models.gan import GAN_LATENT as GAN_LATENT
from .models.tensors import (
    clipped as clipped,
    rounded as rounded,
    to_floats as to_floats,
    to_pixels as to_pixels,
)
from .models.unet import Features as Features
from .plugins.choice import Keyed as Keyed
from .records import (
    Estimate as Estimate,
    Outcome as Outcome,
    Unavailable as Unavailable,
    proportion as proportion,
)
from .tables.frame import IncompleteRunError as IncompleteRunError, Table as Table
from .tasks.models import ClassifierSpec as ClassifierSpec
from .tasks.networks import Ensemble as Ensemble
from .tasks.schema import Role as Role, Task as Task
