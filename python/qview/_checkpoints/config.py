"""Reads the JSON files of a model folder, and finds the quantization config in them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .refusals import read_start, refusal
from .settings import plain

_LARGEST_JSON = 100_000_000
#: The keys of config.json, and of its text_config, that describe quantized weights.
SECTIONS = ("compression_config", "quantization_config")
#: Where tools that leave config.json alone put their settings, and the method that implies.
SIDE_FILES = {
    "quantize_config.json": "gptq",
    "quant_config.json": "awq",
    "hf_quant_config.json": "modelopt",
}


def read_json(file: Path) -> dict[str, Any]:
    if file.stat().st_size > _LARGEST_JSON:
        raise refusal(file, f"is larger than {_LARGEST_JSON} bytes")
    read_start(file)
    try:
        parsed = json.loads(file.read_bytes(), object_pairs_hook=_without_conflicts)
    except (ValueError, RecursionError) as error:
        raise refusal(file, f"is not valid JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise refusal(file, f"expected a JSON object, got {type(parsed).__name__}")
    return parsed


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if result.setdefault(key, value) is not value and result[key] != value:
            raise ValueError(f"the key {key!r} has two different values")
    return result


def find_quantization(folder: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """config.json wins over a tool's own file."""
    sections = []
    for name, method in SIDE_FILES.items():
        if (folder / name).is_file():
            side = read_json(folder / name)
            inner = side.get("quantization")
            sections += [{"quant_method": method}, inner if isinstance(inner, dict) else side]
    for holder in config.get("text_config"), config:
        for key in SECTIONS:
            if isinstance(holder, Mapping) and (section := holder.get(key)) is not None:
                if not isinstance(section, dict):
                    cause = f"{key}: expected a JSON object, got {section!r:.60}"
                    raise refusal(folder / "config.json", cause)
                sections.append(section)
    found = {key: value for part in sections for key, value in part.items() if value is not None}
    if plain(found.get("quant_method")) == "gptq":
        # Configs from before version 2 have neither key. Where they disagree, nothing is known.
        said = [
            plain(part.get(key)) for part in sections for key in ("checkpoint_format", "format")
        ]
        first, *others = [version for version in said if version] or ["gptq"]
        found["checkpoint_format"] = first if all(first == other for other in others) else None
    return found
