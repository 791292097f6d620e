import io
import pickle
import shutil

import numpy as np
import pytest

import harness
from harness.alert.features import pooled
from harness.alert.model import Alert
from harness.core.boxes import Tensor
from harness.core.files import NETWORKS
from harness.networks.catalog import builtin_networks, load_networks


def test_pooling_is_of_the_real_values():
    values = np.random.default_rng(0).integers(-128, 128, (8, 10, 5)).astype(np.int8)
    real = (values.astype(float) + 128) * 0.02
    expected = [real.mean(axis=(0, 1)), real.max(axis=(0, 1)), real.std(axis=(0, 1))]
    np.testing.assert_allclose(pooled(Tensor(values, 0.02, -128)), expected, rtol=1e-4)


@pytest.mark.parametrize("name", builtin_networks())
def test_each_committed_alert_belongs_to_its_network(name):
    (network,) = load_networks([name])
    assert network.alert.network == network.fingerprint


def test_a_pickle_is_never_loaded(tmp_path):
    buffer = io.BytesIO()
    np.savez(buffer, record=np.array([{"a": 1}], object))
    for content in (buffer.getvalue(), pickle.dumps({})):
        with pytest.raises(harness.InputError, match="not an alert file"):
            Alert.from_bytes(content, tmp_path)


def test_other_settings_empty_the_columns_and_print_the_refit_command(scenario, tmp_path):
    result = harness.run(
        scenario, networks="signs-0.25", confidence=0.5, latency=False, out=tmp_path
    )
    assert result.frames["alert"].isna().all()
    assert result.overall[["auroc", "points_with_alert"]].isna().all(axis=None)
    assert "alert fit --network signs-0.25 --confidence 0.5" in result.manifest.notes[0]


def test_another_networks_alert_is_not_used(scenario, tmp_path):
    foreign = NETWORKS / "signs-0.5" / "alert.npz"
    with pytest.raises(harness.InputError, match="fitted for another network"):
        harness.run(scenario, networks="signs-0.25", alerts=foreign, out=tmp_path / "a")
    shutil.copy(foreign, shutil.copytree(NETWORKS / "signs-0.25", tmp_path / "mine"))
    assert (
        harness.run(scenario, networks=tmp_path / "mine", latency=False, out=tmp_path / "b")
        .frames["alert"]
        .isna()
        .all()
    )
