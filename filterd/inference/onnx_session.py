"""ONNX Runtime sessions, set up to share a core politely."""

from pathlib import Path

from onnxruntime import InferenceSession, SessionOptions

from filterd.core.errors import ModelError


def open_session(path: Path) -> InferenceSession:
    if not path.is_file():
        raise ModelError(f"there is no model at {path}")
    options = SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    try:
        return InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base class
        raise ModelError(f"{path} is not a usable ONNX model: {str(error).splitlines()[0]}") from None
