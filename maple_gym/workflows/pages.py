"""Reports share these functions, to fill a template and to put pictures inside a page."""

import base64
import io
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from matplotlib.figure import Figure
from PIL import Image

from maple_gym.core.arrays import Picture

_templates = Environment(
    loader=PackageLoader("maple_gym.workflows", "."),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def embedded(image: Figure | Picture | bytes) -> str:
    """Return a data URL that holds the image as a PNG. Bytes must be a PNG already."""
    png = io.BytesIO()
    if isinstance(image, Figure):
        image.savefig(png, format="png", dpi=150)
    elif isinstance(image, bytes):
        png.write(image)
    else:
        Image.fromarray(image).save(png, "png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
