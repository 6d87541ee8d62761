"""How many components a study fits when its config gives no number."""

from collections.abc import Iterable

MOST = 5


def usual_components(
    widths: Iterable[int], n_samples: int, in_every_view: bool = False, wanted: int | None = None
) -> int:
    """Two views can share a component, so a narrow third does not limit a linear model."""
    widths = sorted(widths)
    return min(wanted or min(MOST, max(n_samples // 8, 1)), widths[0 if in_every_view else -2])
