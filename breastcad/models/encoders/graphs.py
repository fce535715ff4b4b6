"""Networks that are exported once, kept in the cache, and run by ONNX Runtime."""

import contextlib
import io
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from breastcad import disk

# From a graph's inputs, in order, to the outputs that are asked for by number.
Runner = Callable[[Sequence[np.ndarray], Sequence[int]], list[np.ndarray]]


def runner(folder: Path, start: str, export: Callable[[], bytes]) -> Runner:
    """Of the graph in that folder whose name starts so. `export` makes it if it is not there."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # A thread that spins while it waits takes a core from other programs, and one that sleeps is
    # slow to wake. So they spin just long enough to bridge two layers, and never between readings.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    graph = _exported(folder, start, export)
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    outputs = [each.name for each in session.get_outputs()]

    def run(inputs: Sequence[np.ndarray], wanted: Sequence[int]) -> list[np.ndarray]:
        return list(
            session.run([outputs[n] for n in wanted], dict(zip(names, inputs, strict=True)))
        )

    return run


def traced(network: torch.nn.Module, example: tuple[Any, ...], **options: Any) -> bytes:
    with io.BytesIO() as file, warnings.catch_warnings(action="ignore"):
        # The tracing exporter is ten times quicker than the newer one on these graphs.
        torch.onnx.export(network, example, file, opset_version=20, dynamo=False, **options)  # type: ignore[arg-type]
        return file.getvalue()


def _exported(folder: Path, start: str, export: Callable[[], bytes]) -> Path | bytes:
    """The graph's file, whose name ends with its checksum; or the graph, if it can't be saved."""
    for path in folder.glob(f"{start}*.onnx"):
        with contextlib.suppress(OSError):
            if path.stem == f"{start}{zlib.crc32(path.read_bytes()):08x}":
                return path
    graph = export()
    path = folder / f"{start}{zlib.crc32(graph):08x}.onnx"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with disk.replacing(path) as unfinished:
            unfinished.write_bytes(graph)
    except OSError:
        return graph
    return path
