"""A `Simulator` at the far end of the link, and the calls that put one there."""

from collections.abc import Sequence
from pathlib import Path

from sim_bridge.link.client import Client
from sim_bridge.link.messages import LinkError, Message
from sim_bridge.link.scenes import observation_from, pose_from, scene_from
from sim_bridge.link.server import serve
from sim_bridge.protocol import Observation, Simulator
from sim_bridge.scene import Camera, Pose, Scene

_ROLE = "sim"


class RemoteSimulator:
    def __init__(self, address: str, keys: Path | None = None) -> None:
        self._client = Client(address, _ROLE, keys)
        self._camera = Camera()

    def identity(self) -> str:
        with self._client.reading():
            return str(self._client.greeting["identity"])

    def prepare(self, scenes: Sequence[Scene]) -> None:
        self._client.call("prepare", scenes=list(scenes))

    def load(self, scene: Scene) -> None:
        self._client.call("load", scene=scene)
        self._camera = scene.camera

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        reply = self._client.call("observe", robot=robot, props=props)
        with self._client.reading():
            return observation_from(reply, self._camera)

    def close(self) -> None:
        self._client.close()


class SimulatorService:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._scene: Scene | None = None

    def hello(self, request: Message) -> Message:
        self._scene = None
        return {"identity": self._simulator.identity()}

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
