"""Runs on the host: prints the tokens of a question to SmolLM2."""

import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"


def tokens_of(question: str) -> list[int]:
    """In the form that the model was trained to answer."""
    turns = f"<|im_start|>system\n{_SYSTEM}<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n"
    tokenizer = Tokenizer.from_file(hf_hub_download(SMOLLM2, "tokenizer.json")).compile()
    return list(tokenizer.encode(f"{turns}<|im_start|>assistant\n").ids)


if __name__ == "__main__":
    print(*tokens_of(sys.argv[1]))
