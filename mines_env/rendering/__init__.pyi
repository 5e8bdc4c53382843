from . import heat as heat
from . import image as image
from .display import board_text as board_text
from .heat import heat_map as heat_map
from .image import board_image as board_image
from .image import contact_sheet as contact_sheet
