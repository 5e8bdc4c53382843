"""Tensors on disk: safetensors with a checksum. Loading never runs a pickle."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mines_env.plumbing.checks import InputError
from mines_env.plumbing.files import write_atomically

RUN_FORMAT = 4


def unknown_format(path: Path, version: Any) -> InputError:
    return InputError(
        f"{path} has format version {version}, and this release reads 1 to {RUN_FORMAT}: upgrade mines-env"
    )


def checksum(tensors: Mapping[str, np.ndarray], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}torch.{tensor.dtype}{list(tensor.shape)}".encode())  # Stored hashes spell types so.
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def save_tensors(path: Path, tensors: Mapping[str, np.ndarray], description: str) -> None:
    ordered = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    metadata = {"format_version": str(RUN_FORMAT), "description": description, "sha256": checksum(ordered, description)}
    write_atomically(path, safetensors.numpy.save(ordered, metadata))


def load_tensors(path: Path) -> tuple[dict[str, np.ndarray], str, int]:
    """The tensors and the description that `save_tensors` wrote, and the file's format version."""
    if not path.is_file():
        raise InputError(f"{path} is missing")
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            names = file.keys()
            if not {"format_version", "description", "sha256"} <= metadata.keys():
                raise InputError(f"{path} was not written by mines-env")
            version = metadata["format_version"]
            if version not in map(str, range(1, RUN_FORMAT + 1)):
                raise unknown_format(path, version)
            tensors = {name: file.get_tensor(name).copy() for name in names}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged, cut off or not a safetensors file: {error}") from None
    if metadata["sha256"] != checksum(tensors, metadata["description"]):
        raise InputError(f"{path} is damaged: its content does not match its checksum")
    return tensors, metadata["description"], int(version)
