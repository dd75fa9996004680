"""The person check, which asks SigLIP whether something that the detector flagged is plainly no bare body."""

from collections.abc import Iterable
from dataclasses import dataclass

from filterd.classify.model_files import SHIPPED, ModelFiles, load_model
from filterd.core.picture import Box, Image, Picture
from filterd.inference import siglip

KIND = "person-check"
VERSION = 1
_PATCHES = 196  # as in its training; with 144 a fifth fewer false flags are cleared
_CONTEXTS = (1.5, 4.0)  # the sides of the region and of its surroundings, in lengths of the flagged box
_LEAST_LENGTH = 0.06  # of a box, in heights of the picture


@dataclass(frozen=True, slots=True)
class PersonCheck:
    """The vectors of descriptions of harmless things and of bare bodies, and the `margin` between them."""

    harmless: siglip.Vector
    bare: siglip.Vector
    margin: float

    def lead(self, vector: siglip.Vector) -> float:
        """Returns the logits by which the best harmless description of a picture beats the best bare one."""
        return siglip.LOGIT_SCALE * float((self.harmless @ vector).max() - (self.bare @ vector).max())

    def clears(self, views: Iterable[Image], source: siglip.VectorSource) -> bool:
        """Returns whether all the views are clearly harmless. It stops at the first that is not."""
        return all(self.lead(source.encode(view)) > self.margin for view in views)


def views_around(picture: Picture, box: Box, whole: Box) -> list[Image]:
    """Returns the region of a flag, its surroundings and the `whole` picture, each as SigLIP takes it."""
    length = max(box.width * picture.aspect, box.height, _LEAST_LENGTH)
    squares = (box.resized(each * length / picture.aspect, each * length) for each in _CONTEXTS)
    return [
        picture.part(part, *siglip.input_size(picture.aspect * part.width / part.height, _PATCHES))
        for part in dict.fromkeys([*squares, whole])
    ]


def load_person_check() -> PersonCheck:
    def build(files: ModelFiles) -> PersonCheck:
        return PersonCheck(files.arrays["harmless"], files.arrays["bare"], files.settings["margin"])

    return load_model(SHIPPED / KIND, KIND, VERSION, build)
