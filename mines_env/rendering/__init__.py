"""Boards as text, as pictures and in a window."""

from typing import TYPE_CHECKING

from mines_env._support.extras import lazy_exports

if TYPE_CHECKING:
    from mines_env.rendering.heat import heat_map
    from mines_env.rendering.image import board_image, contact_sheet
    from mines_env.rendering.text import board_text

__all__ = ["board_image", "board_text", "contact_sheet", "heat_map"]
__getattr__ = lazy_exports(
    __name__, {"heat": ["heat_map"], "image": ["board_image", "contact_sheet"], "text": ["board_text"]}
)
