"""Redraws the pictures in this folder from real runs: python -m docs.images.make."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

import bench
from bench.tasks.load import load_task
from docs.images.attribute_sheet import attribute_sheet
from tests.workbench import Workbench

HERE = Path(__file__).parent
GRIDS = {
    "semdiff": ["clean", "semdiff"],
    "semdiff-paper": ["clean", "semdiff:preset=paper"],
    "advdiff": ["clean", "advdiff"],
    "advdiffuser": ["clean", "advdiffuser"],
    "ugan": ["ugan:steps=0", "ugan"],
    "diffusion-attack": ["clean", "diffusion-attack"],
    "baselines": ["clean", "pgd", "fgsm", "mifgsm"],
}

cases = bench.run(n=100).images("clean").reshape(5, 20, 32, 32, 3).repeat(2, 2).repeat(2, 3)
Image.fromarray(np.vstack([np.hstack(row) for row in cases])).save(HERE / "cases.png")

table = bench.run(
    [a for shown in GRIDS.values() for a in shown], task="cifar10:effort=margin", n=16
)
for name, attacks in GRIDS.items():
    images = np.stack([table.images(attack) for attack in attacks]).repeat(3, 2).repeat(3, 3)
    framed = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    Image.fromarray(np.vstack([np.hstack(row) for row in framed])).save(HERE / f"{name}.png")

sheet = attribute_sheet(Workbench(load_task("cifar10")), "semdiff:preset=paper", case=1)
sheet.save(HERE / "attributes.png")

command = "bench run --attack semdiff --defense jpeg"
output = subprocess.check_output([sys.executable, "-m", *command.split()], text=True)
text = f"$ {command}\n{output.rstrip()}"
font = ImageFont.truetype("DejaVuSansMono.ttf", 22)
*_, width, height = ImageDraw.Draw(Image.new("RGB", (1, 1))).multiline_textbbox(
    (20, 20), text, font
)
terminal = Image.new("RGB", (width + 20, height + 20), "#1e1e2e")
ImageDraw.Draw(terminal).multiline_text((20, 20), text, "#e6e6f0", font)
terminal.quantize(16).save(HERE / "run.png")

board = HERE.parent.parent / "leaderboards" / "cifar10"
subprocess.run([sys.executable, "-m", "bench", "report", board], check=True)
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1040, "height": 490})
    page.goto((board / "report" / "index.html").resolve().as_uri())
    page.wait_for_selector(".card")
    page.select_option("#verdict", "invalid")
    page.evaluate("gallery.scrollIntoView()")
    page.screenshot(path=HERE / "report.png")
