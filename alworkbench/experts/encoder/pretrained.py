"""A frozen pretrained encoder, which gives each word of a text a vector. It needs torch."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.cache import cached_all
from alworkbench.files import digest_of

DEFAULT = "FacebookAI/xlm-roberta-base"
NONE = "none"
Text = tuple[str, tuple[tuple[int, int], ...]]  # with the characters of each of its words
_LAYERS = 5 / 12, 8 / 12  # of the depth. The middle layers know most about syntax
_WINDOW = 512  # pieces, at most
_PIECES = 2048  # in a batch
_CHUNK = 256  # texts that are tokenised together


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def is_wanted(encoder: object) -> bool:
    return encoder not in (None, "", NONE)


def usual() -> str:
    """What `suggest` and the panel take unasked."""
    return os.environ.get("ALHELPERS_ENCODER") or NONE


@dataclass(frozen=True)
class Encoder:
    name: str  # on the Hugging Face hub, or a folder
    revision: str  # the hub's commit, or a digest of the folder's files

    @classmethod
    def named(cls, name: str | Path, revision: str = "") -> "Encoder":
        """The model as it is now, which must be at `revision` if that is given."""
        if not is_installed():
            raise AlhelpersError(
                f"{name}: an encoder needs torch and transformers. Run `make encoder`, or install "
                "the `encoder` extra."
            )
        name = DEFAULT if name == "default" else name
        if (folder := Path(name).expanduser()).is_dir():
            encoder = cls(str(folder.resolve()), _digest(folder))
        else:
            encoder = cls(str(name), _commit(str(name), revision))
        if revision not in ("", encoder.revision):
            raise AlhelpersError(
                f"{name}: its files are not those that the ranker was trained with. Restore them, "
                "or train again."
            )
        return encoder

    def load(self) -> None:
        """Now, and not when it is first needed. That downloads it, if need be."""
        _load(self)

    def encode(self, texts: Sequence[Text]) -> list[np.ndarray]:
        """For each text, (words, width). A word's vector is the mean of its pieces'."""
        # Texts of like length go together, so that little of a batch is padding.
        distinct = sorted(set(texts), key=lambda text: (len(text[0]), text))

        def encode_new(places: list[int]) -> Iterator[np.ndarray]:
            with tqdm(desc="encoding", total=len(places), unit="text", delay=2) as bar:
                for start in range(0, len(places), _CHUNK):
                    chunk = [distinct[k] for k in places[start : start + _CHUNK]]
                    yield from self._run(chunk)
                    bar.update(len(chunk))

        code = cache.code_version(__name__)
        keys = [("vectors", code, self.revision, text) for text in distinct]
        vectors = dict(zip(distinct, cached_all(keys, encode_new), strict=True))
        return [vectors[text] for text in texts]

    def _run(self, texts: Sequence[Text]) -> list[np.ndarray]:
        import torch

        tokenizer, model, layers = _load(self)
        # A long text is read in windows that overlap, and a word in two has the mean of both.
        positions = getattr(model.config, "max_position_embeddings", _WINDOW) - 2
        window = min(tokenizer.model_max_length, positions, _WINDOW)
        windows = tokenizer(
            [text for text, _ in texts],
            truncation=True,
            max_length=window,
            stride=window // 4,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        sums = [np.zeros((len(words), model.config.hidden_size)) for _, words in texts]
        counts = [np.zeros((len(words), 1)) for _, words in texts]
        pieces = windows["input_ids"]
        size = max(1, _PIECES // max(map(len, pieces)))
        for start in range(0, len(pieces), size):
            batch = tokenizer.pad({"input_ids": pieces[start : start + size]}, return_tensors="pt")
            with torch.inference_mode():
                states = model(**batch.to(model.device), output_hidden_states=True).hidden_states
                means = torch.stack(states[layers]).mean(0).float().cpu().numpy()
            for k, vectors in enumerate(means, start):
                text, offsets = (
                    windows["overflow_to_sample_mapping"][k],
                    windows["offset_mapping"][k],
                )
                words, spans = np.reshape(texts[text][1], (-1, 2)), np.reshape(offsets, (-1, 2))
                inside = np.minimum(words[:, 1:], spans[:, 1]) > np.maximum(
                    words[:, :1], spans[:, 0]
                )
                sums[text] += inside @ vectors[: len(spans)]
                counts[text] += inside.sum(axis=1, keepdims=True)
        for (text, characters), vectors in zip(texts, sums, strict=True):
            for (start, end), vector in zip(characters, vectors, strict=True):
                has_vector = vector.any() and np.isfinite(vector).all()
                if not has_vector and any(map(str.isalnum, text[start:end])):
                    raise AlhelpersError(
                        f"{self.name}: it gave no vector for {text[start:end]!r:.40}, so its "
                        "tokenizer is at fault. Run `make encoder` for a version that works."
                    )
        return [
            (s / np.maximum(n, 1)).astype(np.float16) for s, n in zip(sums, counts, strict=True)
        ]


def _digest(folder: Path) -> str:
    files = sorted(file for file in folder.glob("[!.]*") if file.is_file())
    return hashlib.sha256(bytes.fromhex("".join(map(digest_of, files)))).hexdigest()[:40]


def _commit(name: str, revision: str) -> str:
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would log each retry
    try:
        if folder := _downloaded(name, revision):
            return folder.name
        return Path(hf_hub_download(name, "config.json", revision=revision or None)).parent.name
    except Exception:  # of many kinds, which differ between its releases
        raise AlhelpersError(
            f"{name}: this is no folder, and the Hugging Face hub has no such model or cannot be "
            "reached. Check the name, or give a folder that holds the model."
        ) from None


def _downloaded(name: str, revision: str) -> Path | None:
    """The model's folder in the hub's cache. Anything else of the hub's would use the network."""
    from huggingface_hub import try_to_load_from_cache

    file = try_to_load_from_cache(name, "config.json", revision=revision or None)
    return Path(file).parent if isinstance(file, str) else None


@lru_cache(1)
def _load(encoder: Encoder) -> tuple[Any, Any, slice]:
    """The tokenizer, the model up to the last layer that is used, and those layers."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()  # it would list the layers that are left out
    transformers.logging.disable_progress_bar()
    name = encoder.name

    def load(source: str | Path, **given: Any) -> tuple[Any, Any, Any, slice]:
        given["trust_remote_code"] = False
        config = transformers.AutoConfig.from_pretrained(source, **given)
        first, last = (max(1, round(share * config.num_hidden_layers)) for share in _LAYERS)
        config.num_hidden_layers = last
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source, padding_side="right", **given
        )
        if 2 * len(tokenizer) < config.vocab_size:  # with no files, it makes an empty one
            raise OSError("it has no tokenizer, or that of another model")
        model, report = transformers.AutoModel.from_pretrained(
            source, config=config, output_loading_info=True, **given
        )
        return tokenizer, model, report, slice(first, last + 1)

    try:
        loaded = load(name) if Path(name).is_dir() else None
        if not loaded and (folder := _downloaded(name, encoder.revision)):
            with suppress(OSError, ValueError):  # it may hold the configuration alone
                loaded = load(folder)
        tokenizer, model, report, layers = loaded or load(name, revision=encoder.revision)
        if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it has no weights for {absent[0]}")  # which would be left random
    except Exception as error:  # each of the libraries below it has its own
        cause = str(error).strip().partition("\n")[0]
        raise AlhelpersError(f"{name}: cannot load an encoder from this ({cause})") from None
    if model.config.is_encoder_decoder or not tokenizer.is_fast or tokenizer.pad_token is None:
        raise AlhelpersError(f"{name}: this is no encoder of BERT's kind. Try {DEFAULT}.")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return tokenizer, model.to(device, torch.float32).eval(), layers
