import pytest

import lector_widgets as lw
from tests.latent.student_simulation import simulate_students


@pytest.fixture(scope="package")
def fitted_vae():
    """A supervised β-VAE fitted on 240 simulated students."""
    return lw.BetaVAE(max_steps=300).fit(*simulate_students())
