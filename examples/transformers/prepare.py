"""Runs on the host: puts the models' weights and some tokenised text in a folder.

The models are sentence-transformers/all-MiniLM-L6-v2, distilbert/distilgpt2 and
HuggingFaceTB/SmolLM2-135M-Instruct, all Apache 2.0, and Xenova's ONNX export of the first.
What native onnxruntime makes of that is stored beside it.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from examples.transformers.tokens import SMOLLM2

MODELS = {"minilm": "sentence-transformers/all-MiniLM-L6-v2", "gpt2": "distilbert/distilgpt2"}
ONNX_MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat is asleep on the sofa.",
    "The kitten naps on the couch all afternoon.",
    "Interest rates rose again in March.",
]
PROMPT = "The capital of France is Paris, and the capital of Germany is"


def fetch(model: str, file: str, target: Path) -> None:
    source = Path(hf_hub_download(model, file))
    if not target.exists() or target.stat().st_size != source.stat().st_size:
        shutil.copyfile(source, target)


def spellings(model: str) -> list[str]:
    """Each token's bytes, in hex. A vocabulary moves the bytes that do not print to 256 and up."""
    printing = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {x: x for x in printing} | dict(enumerate(sorted({*range(256)} - {*printing}), 256))
    words = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_bytes())["model"][
        "vocab"
    ]
    return [bytes(byte_of[ord(x)] for x in word).hex() for word in sorted(words, key=words.get)]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in MODELS.items():
        fetch(model, "model.safetensors", folder / f"{name}.safetensors")
    fetch(SMOLLM2, "model.safetensors", folder / "smollm2.safetensors")
    (folder / "smollm2.json").write_text(json.dumps(spellings(SMOLLM2)))
    fetch(ONNX_MINILM, "onnx/model.onnx", folder / "minilm.onnx")
    # As transformers.js asks a hub for them.
    (folder / ONNX_MINILM / "onnx").mkdir(parents=True, exist_ok=True)
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx"):
        fetch(ONNX_MINILM, file, folder / ONNX_MINILM / file)
    minilm, gpt2 = (
        Tokenizer.from_file(hf_hub_download(model, "tokenizer.json")).compile()
        for model in MODELS.values()
    )
    encoded = [minilm.encode(sentence) for sentence in SENTENCES]
    longest = max(sum(sentence.attention_mask) for sentence in encoded)
    text = {
        "sentences": SENTENCES,
        "ids": [sentence.ids[:longest] for sentence in encoded],
        "mask": [sentence.attention_mask[:longest] for sentence in encoded],
        "prompt": gpt2.encode(PROMPT).ids,
        "vocabulary": [gpt2.decode([token]) for token in range(gpt2.get_vocab_size())],
    }
    ids, mask = np.array(text["ids"], np.int64), np.array(text["mask"], np.int64)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    (hidden,) = onnxruntime.InferenceSession(folder / "minilm.onnx").run(None, feed)
    np.save(folder / "minilm_hidden.npy", hidden)
    (folder / "text.json").write_text(json.dumps(text))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
