"""Every built-in condition, and the physical quantity that its severity stands for."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from harness.conditions import camera, lighting, night, occlusion, weather
from harness.conditions.units import TRACK, Setting, Unit
from harness.core.boxes import Array
from harness.core.frames import Frame
from harness.core.randomness import Randomness

CLEAN = "clean"
MILDEST, WORST = 1, 5


@dataclass(frozen=True)
class Condition:
    name: str
    group: str
    apply: Callable[[Frame, float, Randomness], Array]
    # The quantity at severities 1 to 5, on the indoor track and in a picture of 320×240.
    levels: tuple[float, float, float, float, float]
    wording: str  # formats the quantity
    # Raised whenever the pixels change, which makes older result sets incomparable.
    version: str = "1"
    _: KW_ONLY
    # Combined conditions act in the order that light meets them: in the scene (10 and up), in the
    # air (20), at the lens (30), on the sensor (40) and in the file (50).
    order: float = 50
    unit: Unit | None = None  # in which users can give it, in place of a severity
    photo_wording: Callable[[float], str] | None = None  # where a frame without depth needs another

    def quantity(self, severity: float) -> float:
        """Between whole severities it changes geometrically."""
        step = min(math.floor(severity), WORST - 1)
        low, high = self.levels[step - 1 : step + 1]
        return float(low * (high / low) ** (severity - step))

    def describe(self, severity: float, setting: Setting = TRACK) -> str:
        """In the frames' own metres and pixels."""
        if self.photo_wording and not setting.has_depth:
            return self.photo_wording(self.quantity(severity))
        return self.in_words(
            self.quantity(severity) * (self.unit.scale(setting) if self.unit else 1)
        )

    def in_words(self, amount: float) -> str:
        return self.wording.format(amount)


# fmt: off
_STOPS = Unit(("stops", "stop", "ev"), 0.01, 12)
_PIXELS = Unit(("px", "pixels", "pixel"), 0.1, 500, Setting.pixels)
_ALL = (
    Condition("occluder", "occlusion", occlusion.occluder,
              (0.1, 0.2, 0.35, 0.5, 0.7), "{:.0f}% of the box hidden", order=10,
              unit=Unit(("%", "percent"), 1, 100, Setting.percent)),
    Condition("lens_dirt", "occlusion", occlusion.lens_dirt,
              (0.05, 0.12, 0.22, 0.35, 0.5), "{:.0f}% of the lens soiled", order=30,
              unit=Unit(("%", "percent"), 1, 100, Setting.percent)),
    Condition("low_light", "lighting", lighting.low_light,
              (2, 3.2, 4.4, 5.6, 7), "{:.1f} stops darker", order=42, unit=_STOPS),
    Condition("night", "lighting", night.night,
              (1, 1.8, 2.6, 3.5, 4.5), "{:.1f} stops darker between lamps", order=25,
              unit=_STOPS),
    Condition("overexposure", "lighting", lighting.overexposure,
              (1, 1.8, 2.6, 3.4, 4.2), "{:.1f} stops brighter", order=41, unit=_STOPS),
    Condition("glare", "lighting", lighting.glare,
              (0.2, 0.45, 0.8, 1.3, 2), "veil of {:.2f} × white", order=31,
              unit=Unit(("x", "×", "white"), 0.01, 20)),
    Condition("shadows", "lighting", lighting.shadows,
              (1, 2, 3, 4.2, 5.5), "shade {:.1f} stops deep", order=11, unit=_STOPS),
    Condition("color_cast", "lighting", lighting.color_cast,
              (50, 100, 170, 250, 350), "{:.0f} mired off", order=40,
              unit=Unit(("mired", "mireds"), 1, 1000)),
    Condition("fog", "weather", weather.fog,
              (9, 4.5, 2.5, 1.5, 0.9), "{:.1f} m visibility", order=20,
              unit=Unit(("m", "metres", "meters"), 0.1, 100_000, Setting.metres),
              photo_wording=weather.as_optical_depth),
    Condition("rain", "weather", weather.rain,
              (10, 25, 50, 90, 150), "{:.0f} mm/h", order=21,
              unit=Unit(("mm/h", "mm/hr", "mm"), 0.1, 200)),
    Condition("snow", "weather", weather.snow,
              (200, 450, 850, 1450, 2300), "{:.0f} flakes in view", order=22,
              unit=Unit(("flakes",), 1, 2400)),
    Condition("motion_blur", "camera", camera.motion_blur,
              (3, 5, 8, 12, 18), "{:.1f} px smear", order=33, unit=_PIXELS),
    Condition("defocus", "camera", camera.defocus,
              (1, 1.6, 2.3, 3.2, 4.5), "{:.1f} px blur radius", order=32, unit=_PIXELS),
    Condition("noise", "camera", camera.noise,
              (400, 150, 60, 25, 10), "{:.0f} electrons at white", order=43,
              unit=Unit(("electrons", "e"), 2, 100_000)),
    Condition("jpeg", "camera", camera.jpeg,
              (40, 24, 14, 8, 4), "quality {:.0f}", order=50,
              unit=Unit(("quality", "q", "%"), 1, 100)),
)
# fmt: on
CONDITIONS = {condition.name: condition for condition in _ALL}
GROUPS = {
    group: [c.name for c in _ALL if c.group == group]
    for group in dict.fromkeys(c.group for c in _ALL)
}
