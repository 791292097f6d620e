"""Draws a scenario's ranges and choices into concrete episodes."""

import math
import statistics
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.core.digests import digest
from harness.core.frames import Truth
from harness.sources.scenarios.cameras import episode_camera
from harness.sources.scenarios.episodes import Drive, Episode, frame_times
from harness.sources.scenarios.imported import ImportedWorld
from harness.sources.scenarios.schema import CAMERAS, WEATHER_SCALES, Mover, ObjectScript, Scenario
from sim_bridge.scene import Pose, Prop, Scene, World
from sim_bridge.shapes.props import extent

_CLEARANCE = 190.0
_PLACING_TRIES = 30
_EMPTY_VIEW_MM = 40_000


def _drive(script: Mover, start: Pose, rng: np.random.Generator) -> Drive:
    drive = Drive(start, script.speed.draw(rng), script.turn_rate.draw(rng))
    for step in script.drive:
        if step.straight:
            drive.curve(step.straight.draw(rng), 0)
        elif step.turn:
            drive.curve(0, step.turn.draw(rng))
        elif step.curve:
            drive.curve(step.curve.distance.draw(rng), step.curve.angle.draw(rng))
        elif step.wait:
            drive.wait(step.wait.draw(rng))
        for x, y in step.waypoints or ():
            drive.go_to(x.draw(rng), y.draw(rng))
    return drive


def _room_needed(prop: Prop) -> float:
    return extent(prop)[0] if prop.is_asset else _CLEARANCE


def _place(
    script: ObjectScript, camera: Pose, room: float, others: list[Prop], rng: np.random.Generator
) -> Pose:
    """Keeps clear of earlier objects where the ranges leave room."""
    for _ in range(_PLACING_TRIES):
        x, y, *heading = (span.draw(rng) for span in script.at)
        if all(
            math.dist((x, y), other.pose[:2]) >= (room + _room_needed(other)) / 2
            for other in others
        ):
            break
    facing_camera = math.degrees(math.atan2(camera.y - y, camera.x - x))
    return Pose(x, y, heading[0] if heading else facing_camera)


def weather_scale(distances_mm: Sequence[float]) -> float:
    """For objects this far away. Those of the track are about a metre from the camera."""
    metres = statistics.geometric_mean([max(1, one) / 1000 for one in distances_mm])
    return float(f"{np.clip(metres, *WEATHER_SCALES):.2g}")


def _world_scale(scenario: Scenario) -> float:
    """The same in every episode, so that a severity is one visibility throughout."""
    start = [span.middle for span in scenario.camera.start[:2]] or [0, 0]
    places = ([span.middle for span in script.at[:2]] for script in scenario.objects)
    distances = [math.dist(start, place) for place in places] or [_EMPTY_VIEW_MM]
    return scenario.weather_scale or weather_scale(distances)


def _episode(scenario: Scenario, name: str, number: int, imported: ImportedWorld) -> Episode:
    rng = np.random.default_rng([scenario.seed, number, zlib.crc32(name.encode())])
    track = "plain" if imported.layout else scenario.world
    world = World(track, int(rng.integers(2**40)), imported.layout, scenario.ground)
    regions: tuple[Truth, ...] = ()
    if imported.backdrops:
        picture, regions = imported.backdrops.draw(np.random.default_rng([world.style, 4]))
        world = replace(world, backdrop=picture)
    start = Pose(*[span.draw(rng) for span in scenario.camera.start] or imported.start or ())
    camera = _drive(scenario.camera, start, rng)
    props = list(imported.props)
    movers = [Drive(prop.pose, 1, 1) for prop in props]
    entries = []
    for entry, script in enumerate(scenario.objects):
        for _ in range(script.count):
            kind = str(rng.choice(script.kind[rng.integers(len(script.kind))]))
            if kind == "nothing":
                continue
            if kind in imported.assets:
                prop = imported.assets[kind].prop(kind, script.size, rng)
                pose = _place(script, start, _room_needed(prop), props, rng)
                props.append(replace(prop, pose=pose))
            else:
                pose = _place(script, start, _CLEARANCE, props, rng)
                size = script.size.draw(rng) if script.size else None
                pole_height, style = script.pole_height.draw(rng), int(rng.integers(2**40))
                shape = imported.shapes[script.model, kind] if script.model else None
                props.append(Prop(kind, pose, size, pole_height, style, shape))
            movers.append(_drive(script, pose, rng))
            entries.append(entry)
    scene = Scene(world, tuple(props), episode_camera(scenario.camera, imported.camera, rng))
    seconds = camera.seconds or max((mover.seconds for mover in movers), default=0)
    frames, interval = frame_times(seconds, scenario.fps, scenario.frames)
    key = digest(world.style, [(prop.kind, prop.style) for prop in props])
    return Episode(
        name,
        str(number),
        key,
        scene,
        camera,
        tuple(movers),
        frames,
        interval,
        imported.notes,
        regions,
        tuple(entries),
        _world_scale(scenario) if world.is_outdoor else 1,
    )


def expand(scenario: Scenario, name: str, imported: ImportedWorld | None) -> Iterator[Episode]:
    """Episode n is the same however many are asked for."""
    imported = imported or ImportedWorld(camera=CAMERAS[scenario.camera.robot or "s4"])
    return (_episode(scenario, name, number, imported) for number in range(scenario.episodes))
