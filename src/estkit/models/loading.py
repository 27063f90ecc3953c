"""Creates the model of an adapter, on a backend and a device."""

import shutil
from importlib.util import find_spec
from typing import Literal, get_args

from estkit.errors import InputError
from estkit.models.artifact import Adapter
from estkit.models.cascade import CascadeModel
from estkit.models.classifier import DialogueClassifier
from estkit.models.protocols import DialogueModel, TurnEncoder
from estkit.models.student.numpy_encoder import NumpyStudentEncoder
from estkit.types import JsonValue
from estkit.utils.optional_dependencies import require_extra

type Backend = Literal["auto", "onnx", "torch"]


def load_model(
    adapter: Adapter,
    device: str = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    generate: bool = False,
    threshold: float | None = None,
    encoder_only: bool = False,
) -> DialogueModel[JsonValue]:
    """Create the model of `adapter`. `Tracker.from_pretrained` documents the parameters.

    With `encoder_only`, the student of a two-stage adapter is left out.
    """
    if threshold is not None and not adapter.recipe.student:
        raise InputError("threshold applies only to a two-stage model", location=adapter.folder.name)
    if backend not in get_args(Backend.__value__):
        raise InputError(f"backend must be auto, onnx or torch, got {backend!r}")
    if backend == "onnx" and (device not in ("auto", "cpu") or adapter.recipe.method == "generative"):
        raise InputError("the ONNX backend runs only encoder adapters, on the CPU", options=["backend"])
    if adapter.recipe.method == "student":
        return _load_student(adapter)
    device = "cpu" if backend == "onnx" else _resolve_device(device)
    if adapter.recipe.method == "generative":
        require_extra("train")
        from estkit.models.llm.local import LocalBackend
        from estkit.models.llm.prompted import PromptedModel

        return PromptedModel(LocalBackend.from_adapter(adapter, device, generate), adapter.recipe.heads)
    adapter.check_heads()
    classifier = DialogueClassifier(adapter, _load_encoder(adapter, device, backend, threads))
    if encoder_only or not adapter.student:
        return classifier
    return CascadeModel(adapter, _load_student(adapter.student), classifier, threshold)


def _load_student(adapter: Adapter) -> DialogueClassifier:
    adapter.check_heads()
    return DialogueClassifier(adapter, NumpyStudentEncoder(adapter))


def _load_encoder(adapter: Adapter, device: str, backend: Backend, threads: int | None) -> TurnEncoder | None:
    if adapter.recipe.base is None:
        return None
    if backend != "torch" and device.partition(":")[0] == "cpu":
        from estkit.models.onnx.encoder import OnnxEncoder

        return OnnxEncoder(adapter, threads)
    require_extra("train")
    from estkit.models.encoders.lora import LoraEncoder
    from estkit.models.torch_utils import move_to_device

    encoder = move_to_device(LoraEncoder(adapter.recipe, adapter.folder), device)
    encoder.eval()
    return encoder


def _resolve_device(device: str) -> str:
    if device != "auto":
        return device
    if not shutil.which("nvidia-smi") or not all(map(find_spec, ("torch", "peft"))):  # Avoids importing torch.
        return "cpu"
    from estkit.models.torch_utils import get_default_device

    return get_default_device()
