"""The `Simulator` for a running EyeSim. Pixels are EyeSim's; truth and depth are a mirror's."""

from collections.abc import Sequence
from dataclasses import replace

from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.connection import DEFAULT_PORT, Connection
from sim_bridge.eyesim.stage import stage_for
from sim_bridge.eyesim.stagehand import ROBOT, Stagehand
from sim_bridge.protocol import Observation
from sim_bridge.scene import Pose, Scene, World


class EyeSim:
    def __init__(self, port: int = DEFAULT_PORT) -> None:
        self._port = port
        self._mirror = BuiltinSimulator()
        self._connection: Connection | None = None
        self._stagehand: Stagehand | None = None
        self._cast: list[int] = []

    @property
    def stagehand(self) -> Stagehand:
        if self._stagehand is None:
            raise SimulatorError("EyeSim needs `prepare` before `load` and `observe`.")
        return self._stagehand

    def identity(self) -> str:
        return "EyeSim, 2019 dialect"

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Connects afresh, since loading a scene in EyeSim ends its connections."""
        self._disconnect()
        stage = stage_for(scenes)
        self._connection = Connection(self._port)
        self._stagehand = Stagehand(self._connection, stage)

    def load(self, scene: Scene) -> None:
        stage = self.stagehand.stage
        self._cast = stage.cast(scene.props)
        props = tuple(stage.props[place] for place in self._cast)
        self._mirror.load(Scene(World(layout=stage.layout), props, stage.camera))

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        rested = self.stagehand.arrange(dict(zip(self._cast, props, strict=True)) | {ROBOT: robot})
        mirrored = self._mirror.observe(rested[ROBOT], [rested[place] for place in self._cast])
        return replace(mirrored, image=self.stagehand.picture())

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._stagehand = None

    def close(self) -> None:
        self._disconnect()
        self._mirror.close()
