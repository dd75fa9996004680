"""The ways to run the person check: in this process or in the inference process, at once or meanwhile."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from threading import BoundedSemaphore

from filterd.classify.person_check import load_person_check
from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.inference import hub, siglip

_MOST_OPEN = 8


def without_check(problem: str) -> str:
    """Returns the warning for a person check that cannot answer."""
    return f"the person check is not working, so more harmless video is blocked: {problem}"


class OwnSigLip:
    """A `PictureEncoder` that loads SigLIP into this process for its first picture. Most video has none."""

    def __init__(self, models_dir: Path | None) -> None:
        self._models_dir = models_dir

    def problem(self) -> str:
        """Loads the model if it has been fetched, and returns why it cannot answer, or an empty string."""
        return self._model if isinstance(self._model, str) else ""

    def encode(self, picture: Image) -> siglip.Vector:
        if isinstance(self._model, str):
            raise ModelError(self._model)
        return self._model.encode(picture)

    @cached_property
    def _model(self) -> siglip.SigLip | str:
        if not self._models_dir and not hub.SIGLIP.path_in(None).is_file():
            return f"its model ({siglip.DOWNLOAD_MB} MB) is yet to be fetched, by `run` or `models fetch`"
        try:
            return siglip.SigLip(hub.siglip_graph(self._models_dir))
        except ModelError as error:
            return str(error)


class PersonChecks:
    """Answers each question before `ask` returns, for video that can wait."""

    def __init__(self, encoder: siglip.PictureEncoder) -> None:
        self._check, self._encoder = load_person_check(), encoder

    def ask(self, views: Sequence[Image]) -> Future[bool]:
        answer: Future[bool] = Future()
        try:
            answer.set_result(self._check.clears(views, self._encoder))
        except ModelError as error:
            answer.set_exception(error)
        return answer


class BackgroundPersonChecks(PersonChecks):
    """Answers on other threads, so that live video goes on being decoded and looked at."""

    def __init__(self, encoder: siglip.PictureEncoder) -> None:
        super().__init__(encoder)
        self._threads, self._room = ThreadPoolExecutor(_MOST_OPEN), BoundedSemaphore(_MOST_OPEN)

    def ask(self, views: Sequence[Image]) -> Future[bool]:
        if self._room.acquire(blocking=False):
            answer = self._threads.submit(self._check.clears, views, self._encoder)
            answer.add_done_callback(lambda _: self._room.release())
        else:
            (answer := Future()).set_exception(ModelError("too many person checks are open"))
        return answer
