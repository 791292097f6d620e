"""What a scene, world or maze file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sim_bridge.eyesim.files.models import Model, phi_to_heading
from sim_bridge.scene import Layout, Pose, Prop, Shape


class Placed(NamedTuple):
    model: Model
    pose: Pose  # with the file's phi


@dataclass
class Contents:
    layout: Layout
    placed: list[Placed] = field(default_factory=list)  # in the order of their ids
    starts: dict[str, Pose] = field(default_factory=dict)  # a maze's, by letter; the last wins

    @property
    def robots(self) -> list[Placed]:
        return [one for one in self.placed if one.model.camera]

    @property
    def start(self) -> Pose | None:
        """Of the robot added last, which is the one that a connection controls."""
        poses = [*self.starts.values(), *(robot.pose for robot in self.robots)]
        return poses[-1] if poses else None

    def props(self, kinds: Mapping[str, str]) -> tuple[Prop, ...]:
        """All but the camera's robot. `kinds` overrides the guess from a model's name."""
        own = self.robots[-1] if self.robots else None
        shapes: dict[int, Shape] = {}
        props = []
        for model, pose in (one for one in self.placed if one is not own):
            kind = kinds.get(model.name, model.kind)
            if id(model) not in shapes:
                shapes[id(model)] = model.shape(kind)
            facing = pose._replace(heading=pose.heading + phi_to_heading(kind))
            props.append(Prop(kind, facing, shape=shapes[id(model)]))
        return tuple(props)
