"""Reads the JSON files that come with a Hugging Face model, with tokenizer.json in version 1.0 or 2.0."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from structgen.errors import ModelError


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ModelError(f"{path.parent} has no {path.name}") from None
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ModelError(f"{path} does not hold a JSON object")
    return content


def read_settings(folder: Path | None, *names: str) -> dict[str, Any]:
    """Those of the named files that exist, merged; later ones win."""
    paths = [folder / name for name in names] if folder else []
    return {key: value for path in paths if path.exists() for key, value in read_json(path).items()}


def steps(stage: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    """The steps of a tokenizer's normaliser, pre-tokenizer, post-processor or decoder."""
    if stage is not None and stage["type"] == "Sequence":
        for key in ("normalizers", "pretokenizers", "processors", "decoders"):
            for step in stage.get(key, ()):
                yield from steps(step)
    elif stage is not None:
        yield stage


def is_control(added_token: Mapping[str, Any]) -> bool:
    return bool(added_token["special"] or added_token.get("control"))


@dataclass(frozen=True, slots=True)
class SpecialTokens:
    bos: int | None
    adds_bos: bool
    ends: list[int]
    """The tokenizer's own end token, then the others at which the model stops."""

    @classmethod
    def read(cls, folder: Path | None, tokenizer: Mapping[str, Any], ids: Mapping[str, int]) -> "SpecialTokens":
        settings = read_settings(folder, "special_tokens_map.json", "tokenizer_config.json")
        config = read_settings(folder, "config.json", "generation_config.json")

        def named(role: str) -> list[int]:
            text, listed = settings.get(f"{role}_token"), config.get(f"{role}_token_id")
            own = ids.get(text["content"] if isinstance(text, dict) else text or "")
            tokens = [own, *(listed if isinstance(listed, list) else [listed])]
            return list(dict.fromkeys(token for token in tokens if token is not None))

        openings = [step["single"][0] for step in steps(tokenizer.get("post_processor")) if "single" in step]
        put_first = [ids[opening["SpecialToken"]["id"]] for opening in openings if "SpecialToken" in opening]
        put_first += [token for opening in openings for token in opening.get("ids", ())]
        bos = next(iter(put_first + named("bos")), None)
        return cls(bos, bool(settings.get("add_bos_token", put_first)), named("eos"))
