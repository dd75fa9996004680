"""What a search by words starts from."""

from filterd.core.settings import Section
from filterd.policy.settings import Description


class WordsQuery(Section):
    """A description of the shots to find, in any of SigLIP's languages."""

    text: Description
