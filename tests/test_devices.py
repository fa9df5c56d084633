import onnxruntime
import pytest
import torch

import tagmend
from tagmend import ChannelClassifier, InputError, devices
from tests.encoders.tiny_model import make_tiny_model


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)


@pytest.mark.parametrize(
    ("choice", "for_torch", "for_onnx"),
    [
        (None, "cuda", ("CUDAExecutionProvider", {"device_id": 0})),
        ("cuda:1", "cuda:1", ("CUDAExecutionProvider", {"device_id": 1})),
        ("cpu", "cpu", "CPUExecutionProvider"),
    ],
)
def test_a_gpu_is_used_unless_the_cpu_is_chosen(two_gpus, choice, for_torch, for_onnx):
    with devices.using(choice):
        assert (devices.torch_device(), devices.onnx_providers()[0]) == (for_torch, for_onnx)


def test_a_device_that_is_not_there(two_gpus):
    with devices.using("cuda:2"), pytest.raises(InputError, match="cuda:0, cuda:1"):
        devices.torch_device()


def test_the_choice_reaches_the_encoder_and_is_not_saved(tickets, tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    make_tiny_model(tmp_path / "encoder")
    for device, message in (("cuda", "onnxruntime-gpu"), ("gpu", "Use auto, cpu")):
        with pytest.raises(InputError, match=message):
            tagmend.audit(tickets, encoder=tmp_path / "encoder", device=device)
    ChannelClassifier(device="cpu").fit(tickets).save(tmp_path / "model")
    assert tagmend.load(tmp_path / "model").device is None


def test_a_gpu_that_onnx_runtime_only_lists_is_refused(two_gpus, tickets, tmp_path, monkeypatch):
    real = onnxruntime.InferenceSession
    on_cpu = ["CPUExecutionProvider"]
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *given, providers: real(*given, providers=on_cpu)
    )
    make_tiny_model(tmp_path / "encoder")
    with pytest.raises(InputError, match="can't start the device 'cuda:3'"):
        tagmend.audit(tickets, encoder=tmp_path / "encoder", device="cuda:3")
