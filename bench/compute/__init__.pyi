from . import (
    attack as attack,
    classify as classify,
    clean_path as clean_path,
    diagnose as diagnose,
    encode as encode,
    load as load,
    memory as memory,
    probes as probes,
    sample as sample,
    train as train,
)
