import json

import pytest

from harness.networks.catalog import load_networks


@pytest.fixture
def load(tmp_path):
    """Loads a model through a card with the given keys."""

    def call(model, **card):
        path = tmp_path / "mine.json"
        path.write_text(json.dumps({"model": model.name} | card))
        return load_networks([path])[0]

    return call
