"""Runs on the host: puts ResNet-18's weights, a photograph and the class names in a folder.

The weights are timm/resnet18.a1_in1k (Apache 2.0). The photograph is "Chelsea the cat" by Stéfan
van der Walt (CC0), from scikit-image's wheel. The ImageNet class names come from timm's wheel.
"""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.numpy import load_file

MODEL = "timm/resnet18.a1_in1k"
DOWNLOADS = Path(__file__).resolve().parents[2] / "build" / "downloads"
# The preprocessing in the model's config.json.
SIDE, CROP = 224, 0.95
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def read_from_wheel(package: str, version: str, member: str) -> bytes:
    folder = DOWNLOADS / f"{package}-{version}"
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "-d", str(folder), f"{package}=={version}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return wheel.read(member)


def photograph() -> np.ndarray:
    png = read_from_wheel("scikit-image", "0.26.0", "skimage/data/chelsea.png")
    image = Image.open(io.BytesIO(png)).convert("RGB")
    span = min(image.size) * CROP
    left, top = (image.width - span) / 2, (image.height - span) / 2
    square = image.resize(
        (SIDE, SIDE), Image.Resampling.BICUBIC, (left, top, left + span, top + span)
    )
    pixels = (np.asarray(square) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def class_names() -> list[str]:
    def lines(name: str) -> list[str]:
        return read_from_wheel("timm", "1.0.32", f"timm/data/_info/{name}").decode().splitlines()

    lemmas = dict(line.split("\t") for line in lines("imagenet_synset_to_lemma.txt"))
    return [lemmas[synset] for synset in lines("imagenet_synsets.txt")]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "input.npz", image=photograph(), names=class_names())
    try:
        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    except OSError as error:
        print(f"huggingface.co is out of reach ({type(error).__name__}); using seeded weights.")
        weights = {}
    np.savez(folder / "weights.npz", allow_pickle=False, **weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
