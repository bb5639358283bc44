from . import attack as attack
from . import classify as classify
from . import clean_path as clean_path
from . import diagnose as diagnose
from . import encode as encode
from . import load as load
from . import sample as sample
from . import train as train
