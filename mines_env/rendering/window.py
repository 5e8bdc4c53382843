"""The window of `render_mode="human"`. Only this module imports pygame."""

import numpy as np
import pygame


class Window:
    """Opens at the first frame. Once the user has closed it, frames are dropped and the program runs on."""

    def __init__(self, frames_a_second: int) -> None:
        self._frames_a_second = frames_a_second
        self._clock = pygame.time.Clock()
        self._dismissed = False

    def show(self, pixels: np.ndarray) -> None:
        if self._dismissed:
            return
        pygame.display.init()
        frame = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        size = frame.get_rect().fit(pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0])).size
        if size[0] < frame.get_width():
            frame = pygame.transform.smoothscale(frame, size)
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != frame.get_size():
            screen = pygame.display.set_mode(frame.get_size())
            pygame.display.set_caption("Minesweeper")
        screen.blit(frame, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._frames_a_second)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        self._dismissed = True
        pygame.display.quit()
