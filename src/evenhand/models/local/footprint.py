"""What a model takes of the network and of memory, known before its weights are downloaded."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.models.local.hub import Checkpoint

_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SPARE_SHARE, _USUAL_MEMORY = 0.1, 8 * 2**30


@dataclass(frozen=True)
class Footprint:
    """Sizes are in bytes, and None where they could not be learnt."""

    name: str
    downloaded: bool
    download: int | None
    parameters: int | None
    dtype: str
    device: str

    def require_room(self) -> None:
        """Refuse weights that exceed all the memory there is. A closer fit is left to loading."""
        room = memory(self.device)
        if not (self.parameters and room) or self.parameters * _width(self.dtype) <= room:
            return
        halved = self.dtype == "float32" and 2 * self.parameters < room
        raise UsageError(
            f"'{self.name}' needs {in_bytes(self.parameters * _width(self.dtype))} of memory in "
            f"{self.dtype}, and there is {in_bytes(room)}. "
            + ("Pass --dtype bfloat16, which halves that, or s" if halved else "S")
            + "erve it from a larger machine and audit vllm:NAME with --base-url."
        )


def footprint(checkpoint: Checkpoint, *, dtype: str, device: str) -> Footprint:
    stored, config = checkpoint.weight_bytes(), checkpoint.config
    saved_as = config.get("dtype") or config.get("torch_dtype")
    # Quantised weights are not widened as they load, so their size says nothing of their number.
    known = stored is not None and "quantization_config" not in config
    return Footprint(
        name=checkpoint.name,
        downloaded=checkpoint.is_downloaded(),
        download=stored,
        parameters=(stored or 0) // _width(saved_as) if known else None,
        dtype=dtype,
        device=device,
    )


def memory(device: str) -> int | None:
    """All that could hold weights: main memory within a container's limit, and every CUDA GPU."""
    try:
        main = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):  # Windows
        return None
    for path in _GROUP_LIMITS:
        with suppress(OSError, ValueError):
            main = min(main, int(Path(path).read_text()))
    if not device.startswith("cuda"):
        return main
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return main + sum(int(card.total_memory) for card in cards)


def has_room_to_spare(size: int) -> bool:
    """Whether a second copy of weights, which only saves time, is small beside main memory."""
    return size <= _SPARE_SHARE * (memory("cpu") or _USUAL_MEMORY)


def in_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.{int(size < 1e7)}f} MB"


def _width(dtype: str | None) -> int:
    return 2 if dtype in ("bfloat16", "float16") else 4
