"""The default embedder: all-MiniLM-L6-v2 on ONNX Runtime, from the Hugging Face hub."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # The model was trained on no more.


class MiniLM:
    """Downloads the model when first called, unless the hub's cache has it."""

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        # One text at a time needs no padding, which is wasted work on a CPU.
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Any:
        ids = self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS)).ids
        tokens = np.array([ids], dtype=np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        return self._session.run(None, inputs)[0][0].mean(axis=0)

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        return Tokenizer.from_file(_file("tokenizer.json")).compile()

    @cached_property
    def _session(self) -> Any:
        options = onnxruntime.SessionOptions()
        # By default its threads spin between runs, on cores that the host needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = _file("onnx/model.onnx")
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _file(name: str) -> str:
    cached = try_to_load_from_cache(REPOSITORY, name)
    return cached if isinstance(cached, str) else str(hf_hub_download(REPOSITORY, name))
