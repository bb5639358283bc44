"""A transfer attack as a researcher's script runs it: torchattacks in a loop, in float32.

python -m tests.speed.torchattacks_script ATTACK STEPS FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
import timm
import torch
import torchattacks
from torchvision.io import decode_image, write_png
from torchvision.transforms import Normalize

name, steps, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
device = "cuda" if torch.cuda.is_available() else "cpu"
network = timm.create_model("resnet50.tv_in1k", pretrained=True)
normalise = Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
model = torch.nn.Sequential(normalise, network).to(device).eval()
ball = {"eps": 16 / 255, "alpha": 2 / 255, "steps": steps}
if name == "pgd":
    attack = torchattacks.PGD(model, **ball)
else:
    # Half a pixel more, since it rounds the padded side down.
    tmdi = {"decay": 1.0, "len_kernel": 5, "resize_rate": 330.5 / 299, "diversity_prob": 0.7}
    attack = torchattacks.TIFGSM(model, **ball, **tmdi)
attack.set_mode_targeted_by_function(lambda images, labels: labels)

torch.manual_seed(0)
listed, fooled = pd.read_csv(folder / "labels.csv"), 0
for _, rows in listed.groupby(listed.index // 20):
    images = torch.stack([decode_image(folder / file) for file in rows.file]).to(device) / 255
    targets = torch.tensor(rows.target.tolist(), device=device)
    pixels = (255 * attack(images, targets)).round().byte()
    with torch.no_grad():
        fooled += int((model(pixels / 255).argmax(1) == targets).sum())
    for file, image in zip(rows.file, pixels.cpu(), strict=True):
        write_png(image, folder.parent / file)
print(fooled / len(listed))
