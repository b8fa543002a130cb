import pytest

from uncann import UncannValueError
from uncann.base import socs
from uncann.base.socs import Family


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("Ascend910B3", Family.A2),
        ("ascend910b4-1", Family.A2),
        ("ascend910b", Family.A2),
        ("910B", Family.A2),
        ("Ascend910B", Family.FIRST_910),
        ("Ascend910_93", Family.A3),
        (" Ascend310P3\n", Family.INFERENCE_310P),
        ("kirinx90", Family.KIRIN),
    ],
)
def test_names(name, family):
    assert socs.find(name).family is family


def test_the_environment_chooses(monkeypatch):
    assert socs.current().name == "Ascend910B3"
    monkeypatch.setenv("UNCANN_SOC", "H100")
    with pytest.raises(UncannValueError, match=r"UNCANN_SOC: unknown SoC 'H100'; the known ones are .*Ascend910B3"):
        socs.current()
