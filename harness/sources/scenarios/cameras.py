"""A scenario's camera: its robot's, changed by a preset or a calibration and by its own keys."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.errors import InputError
from harness.sources.scenarios.calibration import read_calibration
from harness.sources.scenarios.schema import PRESETS as PRESETS
from harness.sources.scenarios.schema import CameraScript
from harness.sources.scenarios.values import named_path
from harness.sources.scenarios.webcam import Webcam
from sim_bridge.rays import WIDEST_RAY_DEGREES, border_rays
from sim_bridge.scene import RESOLUTION_LIMITS, Camera, is_drawable_size

_SAME_SHAPE = 0.01


def _optics(model: str, resolution: tuple[int, int] | None, folder: Path) -> Camera:
    own = PRESETS.get(model) or read_calibration(named_path(folder, model), resolution)
    width, height = resolution or (own.width, own.height)
    wider = width / height / (own.width / own.height)
    if model not in PRESETS and abs(wider - 1) > _SAME_SHAPE:
        raise InputError(
            f"{model} was calibrated at {own.width}×{own.height}, and {width}×{height} is of "
            "another shape, so its field of view is unknown. Calibrate at that resolution."
        )
    # A picture that is wider than the sensor is cut from its middle rows.
    half_view = math.tan(math.radians(own.vertical_fov / 2)) / max(1, wider)
    fov = own.vertical_fov if wider <= 1 else 2 * math.degrees(math.atan(half_view))
    lens = replace(own.lens, name=model if model in PRESETS else "calibrated")
    return replace(own, width=width, height=height, vertical_fov=fov, lens=lens)


def scripted_camera(script: CameraScript, robot: Camera, folder: Path) -> Camera:
    """Where `height` or `pitch` is a range, it has the middle."""
    width, height = script.resolution or (robot.width, robot.height)
    camera = replace(robot, width=width, height=height, vertical_fov=script.fov)
    if script.model:
        optics = _optics(script.model, script.resolution, folder)
        camera = replace(optics, forward=robot.forward, up=robot.up, pitch=robot.pitch)
    if script.distortion:
        camera = replace(camera, lens=replace(camera.lens, distortion=script.distortion))
    if script.height:
        forward = camera.forward if script.robot else 0.0
        camera = replace(camera, up=script.height.middle, forward=forward)
    if script.pitch:
        camera = replace(camera, pitch=script.pitch.middle)
    if not is_drawable_size(camera.width, camera.height):
        raise InputError(
            f"a picture of {camera.width}×{camera.height} is off limits: {RESOLUTION_LIMITS}. "
            "Set `resolution`."
        )
    if math.degrees(math.atan(np.abs(border_rays(camera)).max())) > WIDEST_RAY_DEGREES - 0.1:
        raise InputError(
            f"this camera sees more than the limit of {2 * WIDEST_RAY_DEGREES:g}° across. "
            "Check its field of view, which is vertical, and its distortion."
        )
    return Webcam(**vars(camera)) if script.sensor == "webcam" else camera


def episode_camera(script: CameraScript, camera: Camera, rng: np.random.Generator) -> Camera:
    if script.height:
        camera = replace(camera, up=script.height.draw(rng))
    return replace(camera, pitch=script.pitch.draw(rng)) if script.pitch else camera
