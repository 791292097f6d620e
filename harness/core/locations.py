"""Where the built-in scenarios and networks are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout keeps them at its top level.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
SCENARIOS = _DATA / "scenarios"
SUITES = SCENARIOS / "suites"
NETWORKS = _DATA / "networks"
