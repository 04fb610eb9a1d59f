import numpy as np
import pytest
import torch

import lector_widgets as lw
from lector_widgets.topics.encoding import devices

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
pytestmark = pytest.mark.filterwarnings("error:The GPU")


@pytest.fixture(autouse=True)
def reset_failed_devices(monkeypatch):
    monkeypatch.setattr(devices, "_failed_device_types", set())


@pytest.fixture
def unusable_gpu(monkeypatch):
    """Like a GPU of an unsupported architecture, "meta" allocates tensors but yields no result."""
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))


@pytest.fixture
def exhausted_cuda_memory():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    yield
    torch.cuda.set_per_process_memory_fraction(1.0)


def extract_matrix(slides, encoder, device):
    topics = lw.extract_topics(slides, encoder=encoder, device=device, cache=False)
    return topics.matrix(sorted(topics.names))


def test_accelerator_is_the_default(unusable_gpu):
    assert devices.run_on_device(None, str) == "meta"
    assert devices.run_on_device("cpu", str) == "cpu"


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("CUDA error: no kernel image is available for execution on the device"),
        AssertionError("Torch not compiled with CUDA enabled"),
    ],
)
def test_failed_gpu_is_tried_once_unless_named(unusable_gpu, error):
    attempts = []

    def run_task(device):
        attempts.append(device.type)
        if device.type != "cpu":
            raise error
        return "result"

    with pytest.warns(RuntimeWarning, match=f"the CPU is used: {error}"):
        assert devices.run_on_device(None, run_task) == "result"
    assert devices.run_on_device(None, run_task) == "result"
    assert attempts == ["meta", "cpu", "cpu"]
    with pytest.raises(lw.ModelError, match=f"'meta' cannot be used \\({error}"):
        devices.run_on_device("meta", run_task)


def test_encoder_error_is_not_attributed_to_the_gpu(unusable_gpu, recursion_slides, tmp_path):
    with pytest.raises(lw.ModelError, match=r"no config\.json"):
        extract_matrix(recursion_slides, tmp_path, None)
    assert devices.run_on_device(None, str) == "meta"


def test_extraction_falls_back_to_cpu(unusable_gpu, recursion_slides, tiny_encoder):
    with pytest.warns(RuntimeWarning, match="the CPU is used"):
        matrix = extract_matrix(recursion_slides, tiny_encoder, None)
    assert matrix.equals(extract_matrix(recursion_slides, tiny_encoder, "cpu"))


def test_adaptation_falls_back_to_cpu(unusable_gpu, recursion_slides, tiny_encoder, tmp_path):
    expected = lw.adapt_encoder(
        recursion_slides, tmp_path / "cpu", encoder=tiny_encoder, device="cpu"
    )
    with pytest.warns(RuntimeWarning, match="the CPU is used"):
        actual = lw.adapt_encoder(recursion_slides, tmp_path / "default", encoder=tiny_encoder)
    weights = "model.safetensors"
    assert (actual / weights).read_bytes() == (expected / weights).read_bytes()


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta"])
def test_named_unusable_device_raises(recursion_slides, tiny_encoder, device):
    with pytest.raises(lw.ModelError, match=f'{device!r} cannot be used.*Set device to "cpu"'):
        extract_matrix(recursion_slides, tiny_encoder, device)


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")
def test_gpu_agrees_with_cpu(recursion_slides, tiny_encoder):
    gpu_matrix, cpu_matrix = (
        extract_matrix(recursion_slides, tiny_encoder, device) for device in (None, "cpu")
    )
    np.testing.assert_allclose(gpu_matrix, cpu_matrix, atol=1e-3)


@requires_cuda
def test_adaptation_on_cuda_trains_and_restores_the_generator(
    recursion_slides, tiny_encoder, tmp_path
):
    generator_state = torch.cuda.get_rng_state()
    adapted = lw.adapt_encoder(
        recursion_slides, tmp_path / "adapted", encoder=tiny_encoder, device="cuda"
    )
    assert torch.cuda.get_rng_state().equal(generator_state)
    before, after = (
        extract_matrix(recursion_slides, encoder, "cpu") for encoder in (tiny_encoder, adapted)
    )
    assert not before.equals(after)
    np.testing.assert_allclose(before, after, atol=0.05)


@requires_cuda
def test_cuda_out_of_memory_falls_back_to_cpu(exhausted_cuda_memory):
    with pytest.warns(RuntimeWarning, match="out of memory"):
        tensor = devices.run_on_device(None, lambda device: torch.ones(2**26, device=device))
    assert tensor.device.type == "cpu"
