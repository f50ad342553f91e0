"""The colours and the rasterizer that every picture of trajectories shares."""

from typing import TYPE_CHECKING

import numpy as np

from maple_gym.core.arrays import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
LINES = ("#0072b2", "#e69f00", "#222222", "#cc79a7", "#009e73", "#d55e00")


def pixels_of(figure: "Figure") -> Picture:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]
