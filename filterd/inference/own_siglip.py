"""SigLIP within the process that asks, for commands. The daemon has its inference process."""

from functools import cached_property
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.inference import hub, siglip
from filterd.inference.siglip_text import SigLipText


class OwnSigLip:
    """A `VectorSource` that loads each tower when it is first needed. It downloads only the text tower."""

    def __init__(self, models_dir: Path | None) -> None:
        self._models_dir = models_dir

    def problem(self) -> str:
        """Loads the vision tower if it has been fetched. Returns why it cannot answer, or an empty string."""
        return self._vision if isinstance(self._vision, str) else ""

    def encode(self, picture: Image) -> siglip.Vector:
        if isinstance(self._vision, str):
            raise ModelError(self._vision)
        return self._vision.encode(picture)

    def encode_text(self, description: str) -> siglip.Vector:
        return self._text.encode(description)

    @cached_property
    def _vision(self) -> siglip.SigLip | str:
        if not self._models_dir and not hub.SIGLIP.path_in(None).is_file():
            return f"its model ({siglip.DOWNLOAD_MB} MB) is yet to be fetched, by `run` or `models fetch`"
        try:
            return siglip.SigLip(hub.siglip_graph(self._models_dir))
        except ModelError as error:
            return str(error)

    @cached_property
    def _text(self) -> SigLipText:
        return SigLipText(*hub.siglip_text_files(self._models_dir))
