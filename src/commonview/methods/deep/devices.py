"""Which device a name means, and which cards this build of torch can use."""

import re

import torch

from commonview.errors import InputError


def usable_cards() -> list[int]:
    """The visible cards that torch has kernels for."""
    if not torch.cuda.is_available():
        return []
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))

    def has_kernels(card: tuple[int, int]) -> bool:
        """A binary runs on later cards of its generation, and PTX on all later ones."""
        older = [(kind, int(a)) for kind, a, b in built if (int(a), int(b)) <= card]
        return any(kind == "compute" or major == card[0] for kind, major in older)

    cards = range(torch.cuda.device_count())
    return [i for i in cards if not built or has_kernels(torch.cuda.get_device_capability(i))]


def resolve_device(name: str) -> torch.device:
    """ "cuda" is torch's current card, and "auto" that or any other that can be used."""
    cards = [] if name == "cpu" else usable_cards()
    if name in ("auto", "cpu") and not cards:
        return torch.device("cpu")
    index = torch.cuda.current_device() if cards else None
    index = int(name.partition(":")[2]) if ":" in name else index
    if index not in cards and (":" in name or not cards):
        raise InputError(
            f"device is '{name}', but torch {torch.__version__} sees {torch.cuda.device_count()} "
            f"CUDA devices and has kernels for {len(cards)}. Use 'cpu', or check the driver, "
            "CUDA_VISIBLE_DEVICES and torch's build."
        )
    return torch.device("cuda", index if index in cards else cards[0])


def has_bfloat16(device: torch.device) -> bool:
    """A processor that has to emulate it is far quicker in float32."""
    found: dict = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type != "cpu" or any(map(found.get, ("avx512_bf16", "amx_bf16", "bf16")))
