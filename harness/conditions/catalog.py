"""Every built-in condition, and the physical quantity that its severity stands for."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from harness.conditions import camera, lighting, occlusion, weather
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
    levels: tuple[float, float, float, float, float]  # the quantity at severities 1 to 5
    unit: str  # formats the quantity
    # Raised whenever the pixels change, which makes older result sets incomparable.
    version: str = "1"
    _: KW_ONLY
    # Combined conditions act in the order that light meets them: in the scene (10 and up), in the
    # air (20), at the lens (30), on the sensor (40) and in the file (50).
    order: float = 50
    photo_unit: Callable[[float], str] | None = None  # where a frame without depth needs another

    def quantity(self, severity: float) -> float:
        """Between whole severities it changes geometrically."""
        step = min(math.floor(severity), WORST - 1)
        low, high = self.levels[step - 1 : step + 1]
        return float(low * (high / low) ** (severity - step))

    def describe(self, severity: float, has_depth: bool) -> str:
        in_words = self.photo_unit if self.photo_unit and not has_depth else self.unit.format
        return in_words(self.quantity(severity))


# fmt: off
_ALL = (
    Condition("occluder", "occlusion", occlusion.occluder,
              (0.1, 0.2, 0.35, 0.5, 0.7), "{:.0%} of the box hidden", order=10),
    Condition("lens_dirt", "occlusion", occlusion.lens_dirt,
              (0.05, 0.12, 0.22, 0.35, 0.5), "{:.0%} of the lens soiled", order=30),
    Condition("low_light", "lighting", lighting.low_light,
              (2, 3.2, 4.4, 5.6, 7), "{:.1f} stops darker", order=42),
    Condition("overexposure", "lighting", lighting.overexposure,
              (1, 1.8, 2.6, 3.4, 4.2), "{:.1f} stops brighter", order=41),
    Condition("glare", "lighting", lighting.glare,
              (0.2, 0.45, 0.8, 1.3, 2), "veil of {:.2f} × white", order=31),
    Condition("shadows", "lighting", lighting.shadows,
              (1, 2, 3, 4.2, 5.5), "shade {:.1f} stops deep", order=11),
    Condition("color_cast", "lighting", lighting.color_cast,
              (50, 100, 170, 250, 350), "{:.0f} mired off", order=40),
    Condition("fog", "weather", weather.fog,
              (9, 4.5, 2.5, 1.5, 0.9), "{:.1f} m visibility", order=20,
              photo_unit=weather.as_optical_depth),
    Condition("rain", "weather", weather.rain,
              (10, 25, 50, 90, 150), "{:.0f} mm/h", order=21),
    Condition("snow", "weather", weather.snow,
              (200, 450, 850, 1450, 2300), "{:.0f} flakes in view", order=22),
    Condition("motion_blur", "camera", camera.motion_blur,
              (3, 5, 8, 12, 18), "{:.1f} px smear", order=33),
    Condition("defocus", "camera", camera.defocus,
              (1, 1.6, 2.3, 3.2, 4.5), "{:.1f} px blur radius", order=32),
    Condition("noise", "camera", camera.noise,
              (400, 150, 60, 25, 10), "{:.0f} electrons at white", order=43),
    Condition("jpeg", "camera", camera.jpeg,
              (40, 24, 14, 8, 4), "quality {:.0f}", order=50),
)
# fmt: on
CONDITIONS = {condition.name: condition for condition in _ALL}
GROUPS = {
    group: [c.name for c in _ALL if c.group == group]
    for group in dict.fromkeys(c.group for c in _ALL)
}
