"""A `Simulator` at the far end of the link, and the calls that put one there."""

from collections.abc import Sequence
from pathlib import Path

from sim_bridge.link.client import Client
from sim_bridge.link.messages import LinkError, Message
from sim_bridge.link.scenes import observation_from, pose_from, scene_from
from sim_bridge.link.server import serve
from sim_bridge.protocol import Observation, Simulator
from sim_bridge.scene import Pose, Scene, World, refuse_lacking

_ROLE = "sim"


class RemoteSimulator:
    def __init__(self, address: str, keys: Path | None = None) -> None:
        self._client = Client(address, _ROLE, keys)
        self._scene = Scene(World(), ())

    def identity(self) -> str:
        with self._client.reading():
            return str(self._client.greeting["identity"])

    @property
    def features(self) -> tuple[str, ...]:
        with self._client.reading():
            return tuple(map(str, self._client.greeting.get("features", ())))

    def prepare(self, scenes: Sequence[Scene]) -> None:
        refuse_lacking(scenes, self.features, self.identity())
        with self._client.reading():
            is_needed = self._client.greeting.get("needs_scenes", True)
        # All the scenes of a run, with their photos and meshes, may not fit in one message.
        self._client.call("prepare", scenes=list(scenes) if is_needed else [])

    def load(self, scene: Scene) -> None:
        self._client.call("load", scene=scene)
        self._scene = scene

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        reply = self._client.call("observe", robot=robot, props=props)
        with self._client.reading():
            return observation_from(reply, self._scene)

    def close(self) -> None:
        self._client.close()


class SimulatorService:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._scene: Scene | None = None

    def hello(self, request: Message) -> Message:
        self._scene = None
        return {
            "identity": self._simulator.identity(),
            "features": getattr(self._simulator, "features", ()),
            "needs_scenes": getattr(self._simulator, "needs_scenes", True),
        }

    def prepare(self, request: Message) -> Message:
        self._simulator.prepare([*map(scene_from, request["scenes"])])
        return {}

    def load(self, request: Message) -> Message:
        scene, self._scene = scene_from(request["scene"]), None
        self._simulator.load(scene)
        self._scene = scene
        return {}

    def observe(self, request: Message) -> Message:
        robot, *props = map(pose_from, [request["robot"], *request["props"]])
        if self._scene is None or len(props) != len(self._scene.props):
            raise LinkError("`observe` needs a loaded scene, and a pose for each of its props.")
        return vars(self._simulator.observe(robot, props))


def serve_simulator(simulator: Simulator, address: str, keys: Path | None = None) -> None:
    serve(_ROLE, SimulatorService(simulator), address, keys)
