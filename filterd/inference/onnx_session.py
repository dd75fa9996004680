"""ONNX Runtime sessions, which use no more cores than their process has been given."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from onnxruntime import InferenceSession, SessionOptions

from filterd.core.errors import ModelError
from filterd.processes.cores import own_cores

_MOST_THREADS = 8
_WORTH_REOPENING_S = 0.3


class Session:
    """A loaded ONNX model. Its numbers do not depend on its threads.

    Threads survive no fork, so one that was loaded before has none. It gains them once it has been busy.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise ModelError(f"there is no model at {path}")
        self._path, self._busy_s = path, 0.0
        self._open()
        self.inputs, self.outputs = self._session.get_inputs(), self._session.get_outputs()

    def run(self, outputs: list[str] | None, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """Returns the outputs that are named, or all."""
        if self._cores != own_cores() and self._busy_s > _WORTH_REOPENING_S:
            self._open()
        began_s = time.monotonic()
        made: list[NDArray[Any]] = self._session.run(outputs, inputs)
        self._busy_s += time.monotonic() - began_s
        return made

    def _open(self) -> None:
        options, self._cores = SessionOptions(), own_cores()
        options.intra_op_num_threads, options.inter_op_num_threads = min(self._cores, _MOST_THREADS), 1
        # A thread that spins between jobs would take its core from the decoder.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        try:
            self._session = InferenceSession(str(self._path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base class
            raise ModelError(
                f"{self._path} is not a usable ONNX model: {str(error).splitlines()[0]}"
            ) from None
