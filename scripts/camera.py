"""Takes frames of a browser's page, and has ffmpeg make a captioned video and a GIF of them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Locator, Page, ViewportSize

SCREEN: ViewportSize = {"width": 1280, "height": 800}
_BAR = 56
_CAPTION = "drawtext=textfile={}:expansion=none:font=Sans:fontsize=22:fontcolor=white:x=24:y=h-38:enable='eq(n,{})'"


@dataclass(frozen=True)
class Frame:
    name: str
    caption: str
    seconds: float
    is_highlight: bool


class Camera:
    """Writes only into its folder. Frames have set lengths, so a slow machine makes the same film."""

    def __init__(self, page: Page, folder: Path) -> None:
        self.caption = ""
        self._page, self._folder = page, folder
        self._frames: list[Frame] = []

    def hold(self, seconds: float, *, is_highlight: bool = False) -> None:
        """Adds the page to the video as it is now, and a highlight to the GIF as well."""
        frame = Frame(f"frame-{len(self._frames)}", self.caption, seconds, is_highlight)
        self._settle()
        self._page.screenshot(path=self._folder / f"{frame.name}.png", animations="disabled")
        (self._folder / f"{frame.name}.txt").write_text(frame.caption, "utf-8")
        self._frames.append(frame)

    def point_at(self, target: Locator) -> None:
        """Adds a frame with a ring round what is about to be used."""
        target.scroll_into_view_if_needed()
        target.evaluate("it => Object.assign(it.style, {outline: '3px solid #f59e0b', outlineOffset: '2px'})")
        self.hold(1)
        target.evaluate("it => Object.assign(it.style, {outline: '', outlineOffset: ''})")

    def picture(self, name: str, part: Locator | None = None, *, height: int = 1000) -> None:
        """Saves a picture for the manual, without a caption: of the window at that height, or of a part of it."""
        self._page.set_viewport_size({**SCREEN, "height": height})
        self._settle()
        (part or self._page).screenshot(path=self._folder / "images" / name, animations="disabled")
        self._page.set_viewport_size(SCREEN)

    def write_video(self, name: str) -> None:
        self._encode(self._frames, "fps=10,format=yuv420p", "-tune", "stillimage", "-movflags", "+faststart", name)

    def write_gif(self, name: str) -> None:
        highlights = [frame for frame in self._frames if frame.is_highlight]
        colours = "split[a][b];[a]palettegen[palette];[b][palette]paletteuse=dither=none"
        self._encode(highlights, colours, "-fps_mode", "passthrough", f"images/{name}")

    def _settle(self) -> None:
        self._page.mouse.move(0, 0)
        self._page.wait_for_load_state()
        self._page.wait_for_function("document.fonts.ready.then(() => !document.querySelector('.bf-pending'))")

    def _encode(self, frames: list[Frame], last_filter: str, *output: str) -> None:
        # ffmpeg ignores the length of a list's last entry, so the last frame is listed twice.
        frames = [*frames, frames[-1]]
        (self._folder / "list.txt").write_text("".join(f"file {f.name}.png\nduration {f.seconds}\n" for f in frames))
        captions = [_CAPTION.format(f"{frame.name}.txt", number) for number, frame in enumerate(frames)]
        filters = ",".join([f"pad=h=ih+{_BAR}:color=0x111827", *captions, last_filter])
        command = ["ffmpeg", "-nostdin", "-loglevel", "error", "-f", "concat", "-i", "list.txt", "-vf", filters]
        subprocess.run([*command, *output], cwd=self._folder, check=True)
