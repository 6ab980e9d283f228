"""The margins and the aperture of an image, which several steps need."""

from dataclasses import dataclass
from functools import cached_property

from retinome.images.fov.aperture import Aperture, locate_aperture
from retinome.images.fov.margins import Window, find_content_window
from retinome.types import Pixels


@dataclass(frozen=True)
class ImageLayout:
    """Where the content and the aperture of `pixels` are. Each is detected on first use."""

    pixels: Pixels

    @cached_property
    def window(self) -> Window:
        """The rows and columns inside all margins and captions."""
        return find_content_window(self.pixels)

    @property
    def content(self) -> Pixels:
        return self.pixels[self.window]

    @cached_property
    def aperture(self) -> Aperture | None:
        """In the coordinates of `content`; None if no ellipse fits."""
        return locate_aperture(self.content)
