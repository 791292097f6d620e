"""The built-in `Simulator`.

It has two renderers. The built-in networks and the stored baselines depend on the exact pixels
of the first, which draws the indoor scenes of an EyeBot. The second draws every other scene.
"""

from collections.abc import Sequence

from sim_bridge.builtin.context import open_context
from sim_bridge.builtin.layers.renderer import LayerRenderer
from sim_bridge.builtin.track_renderer import TrackRenderer
from sim_bridge.protocol import Observation
from sim_bridge.scene import FEATURES, S4, Pose, Scene, features_of


class BuiltinSimulator:
    features = tuple(FEATURES)
    needs_scenes = False

    def __init__(self) -> None:
        self._mujoco, self._gl = open_context()
        self._track, self._layers = TrackRenderer(self._mujoco, self._gl), LayerRenderer()
        self._renderer: TrackRenderer | LayerRenderer = self._track

    def identity(self) -> str:
        from OpenGL import GL

        self._gl.make_current()
        driver = [GL.glGetString(name).decode() for name in (GL.GL_RENDERER, GL.GL_VERSION)]
        return ", ".join([f"MuJoCo {self._mujoco.__version__}", *driver])

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Each scene is built when it is loaded."""

    def load(self, scene: Scene) -> None:
        is_small = scene.camera.width <= S4.width and scene.camera.height <= S4.height
        self._renderer = self._track if is_small and not features_of(scene) else self._layers
        self._renderer.load(scene)

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        return self._renderer.observe(robot, props)

    def close(self) -> None:
        self._layers.close()
        self._track.close()
        self._gl.free()
