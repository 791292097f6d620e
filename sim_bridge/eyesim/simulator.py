"""The `Simulator` for a running EyeSim. The built-in one copies its poses, for truth and depth."""

from collections.abc import Sequence
from dataclasses import replace

from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.connection import DEFAULT_PORT, Connection
from sim_bridge.eyesim.controller import ROBOT, Controller
from sim_bridge.eyesim.shared_scene import EYESIM_FEATURES, share_scenes
from sim_bridge.protocol import Observation
from sim_bridge.scene import Pose, Scene, World


class EyeSim:
    features = EYESIM_FEATURES

    def __init__(self, port: int = DEFAULT_PORT) -> None:
        self._port = port
        self._builtin = BuiltinSimulator()
        self._connection: Connection | None = None
        self._controller: Controller | None = None
        self._indices: list[int] = []

    @property
    def controller(self) -> Controller:
        if self._controller is None:
            raise SimulatorError("EyeSim needs `prepare` before `load` and `observe`.")
        return self._controller

    def identity(self) -> str:
        return "EyeSim, 2019 dialect"

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Connects afresh, since loading a scene in EyeSim ends its connections."""
        self._disconnect()
        shared = share_scenes(scenes)
        self._connection = Connection(self._port)
        self._controller = Controller(self._connection, shared)

    def load(self, scene: Scene) -> None:
        shared = self.controller.scene
        self._indices = shared.indices_of(scene.props)
        props = tuple(shared.props[index] for index in self._indices)
        self._builtin.load(Scene(World(layout=shared.layout), props, shared.camera))

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        poses = dict(zip(self._indices, props, strict=True))
        rested = self.controller.arrange(poses | {ROBOT: robot})
        copied = self._builtin.observe(rested[ROBOT], [rested[index] for index in self._indices])
        return replace(copied, image=self.controller.picture())

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._controller = None

    def close(self) -> None:
        self._disconnect()
        self._builtin.close()
