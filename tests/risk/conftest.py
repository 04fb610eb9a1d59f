import pytest

import lector_widgets as lw
from tests.risk.class_fixtures import simulate_class


@pytest.fixture(scope="package")
def topics():
    return lw.extract_topics(lw.demo_course("en").slides, "structure")


@pytest.fixture(scope="package")
def simulated_class(topics):
    return simulate_class(topics, 200, effect=2)


@pytest.fixture(scope="package")
def assessment(simulated_class, topics):
    return lw.assess_risk(simulated_class[0], topics, simulated_class[1], repeats=3)
