import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from support import BUMPY, FORTNIGHT, KERR, SOURCE, TAIJI  # noqa: E402

import emrilab as el  # noqa: E402
from emrilab.source import DEVIATIONS  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    source = SOURCE.replace(M=1.004e6, mu=9.95, a=0.607)
    return el.simulate("aak", source, TAIJI, FORTNIGHT, snr=30, noise_seed=3)


@pytest.fixture(scope="session")
def kerr(data):
    return el.Likelihood(data, "aak", data.source, KERR)


@pytest.fixture(scope="session")
def bumpy(data):
    return el.Likelihood(data, "aak", data.source, BUMPY)


@pytest.fixture(scope="session")
def modes(kerr):
    return el.search(kerr, seed=1)


@pytest.fixture(scope="session")
def result(kerr, modes):
    return el.analyse(kerr, seed=1, modes=modes)


@pytest.fixture(autouse=True)
def unplug_deviations():
    before = dict(DEVIATIONS)
    yield
    DEVIATIONS.clear()
    DEVIATIONS.update(before)
