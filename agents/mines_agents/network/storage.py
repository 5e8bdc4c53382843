"""Tensors on disk: safetensors with a checksum. Loading never runs a pickle."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from mines_agents.network.module import Architecture, MinesweeperNetwork
from mines_agents.training.recipe import RUN_FORMAT
from mines_env._support.atomic import write_atomically


def check_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"device {name!r} is not available ({reason}); 'cpu' always is") from None
    return device


def checksum(tensors: dict[str, Tensor], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{list(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def save_tensors(path: Path, tensors: dict[str, Tensor], description: str) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"format_version": str(RUN_FORMAT), "description": description, "sha256": checksum(tensors, description)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    """The tensors and the description that `save_tensors` wrote."""
    if not path.is_file():
        raise ValueError(f"{path} is missing")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged, cut off or not a safetensors file: {error}") from None
    if not {"format_version", "description", "sha256"} <= metadata.keys():
        raise ValueError(f"{path} was not written by mines-env")
    if (version := metadata["format_version"]) != str(RUN_FORMAT):
        raise ValueError(f"{path} has format version {version}, and this release reads {RUN_FORMAT}: upgrade mines-env")
    if metadata["sha256"] != checksum(tensors, metadata["description"]):
        raise ValueError(f"{path} is damaged: its content does not match its checksum")
    return tensors, metadata["description"]


def save_network(path: Path, network: MinesweeperNetwork) -> None:
    save_tensors(path, network.state_dict(), json.dumps(asdict(network.architecture)))


def load_network(path: Path, device: str = "cpu") -> MinesweeperNetwork:
    checked_device = check_device(device)
    weights, description = load_tensors(path)
    try:
        with torch.random.fork_rng(devices=[]):  # Loading should not disturb the caller's random numbers.
            network = MinesweeperNetwork(Architecture(**json.loads(description)))
        network.load_state_dict(weights)
    except (RuntimeError, TypeError, ValueError):
        raise ValueError(f"{path} does not hold the weights of a mines-env network") from None
    return network.to(checked_device)
