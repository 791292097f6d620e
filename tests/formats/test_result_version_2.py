"""A model-labelled result set of version 2 opens whole for ever. Never rewrite the sample."""

from pathlib import Path

import harness


def test_result_set():
    result = harness.load(Path(__file__).parent / "v2" / "result")
    assert result.manifest.format_version == 2
    assert result.manifest.self_labelled
    assert result.overall[["objects", "hits"]].to_numpy().tolist() == [[4, 2], [4, 2]]
    pictures = result.frames[["picture", "clean_picture"]].dropna().to_numpy().ravel()
    assert len({name for name in pictures if (result.path / name).is_file()}) == 4
