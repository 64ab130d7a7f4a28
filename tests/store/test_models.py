import pickle

import numpy as np
import pytest

from sekisho.errors import SekishoError
from sekisho.store import models


def test_arrays_come_back_the_same_and_read_only(site):
    arrays = {
        "strided": np.arange(12, dtype=np.float32).reshape(3, 4).T,
        "empty": np.zeros((0, 3)),
        "scalar": np.array(True),
        "words": np.array(["見積", "a"]),
        "records": np.array([(1, 2.5)], dtype=[("n", "u8"), ("x", "f4")]),
    }
    assert models.load(site, "detector") is models.current_version(site, "detector") is None
    models.publish(site, "detector", arrays, {"budget": 0.01})
    model = models.load(pickle.loads(pickle.dumps(site)), "detector")
    assert (model.version, model.meta) == (1, {"budget": 0.01})
    for name, array in arrays.items():
        np.testing.assert_array_equal(model.arrays[name], array, strict=True)
        assert not model.arrays[name].flags.writeable


def test_two_versions_are_kept_and_the_earlier_can_come_back(site):
    models.publish(site, "detector", {"x": np.array([1])}, {})
    in_use = models.load(site, "detector")
    with pytest.raises(SekishoError, match="no earlier"):
        models.restore_previous(site, "detector")
    for number in (2, 3):
        models.publish(site, "detector", {"x": np.array([number])}, {})
    assert len(list((site.home / "models").iterdir())) == 2
    assert in_use.arrays["x"] == 1

    assert models.restore_previous(site, "detector") == models.load(site, "detector").arrays["x"] == 2
    assert models.publish(site, "detector", {"x": np.array([4])}, {}) == 4
    assert [info.version for info in models.versions(site, "detector")] == [4, 2]
    models.drop_previous(site, "detector")
    assert len(list((site.home / "models").iterdir())) == len(models.versions(site, "detector")) == 1
    models.remove(site, "detector")
    assert list((site.home / "models").iterdir()) == models.versions(site, "detector") == []


@pytest.mark.parametrize("damage", [lambda data: data[:-70], lambda data: data[:-1] + b"x", lambda data: b""])
def test_damage_is_noticed(make_site, damage):
    site = make_site()
    models.publish(site, "detector", {"x": np.arange(64)}, {})
    [file] = (site.home / "models").iterdir()
    intact = file.read_bytes()
    file.write_bytes(damage(intact))
    with pytest.raises(SekishoError, match="damaged"):
        models.load(site, "detector")
    file.write_bytes(intact)
    assert models.load(site, "detector").arrays["x"][63] == 63


def test_another_node_fetches_the_model_and_mends_its_copy(make_site, postgresql):
    url = postgresql.new_database()
    trainer, other = make_site(database=url), make_site(database=url)
    models.publish(trainer, "detector", {"x": np.arange(600_000)}, {})
    for _ in range(2):
        assert models.load(other, "detector").arrays["x"][-1] == 599_999
        [file] = (other.home / "models").iterdir()
        file.write_bytes(b"damaged")
