"""The part of `scan --edl` that decides which films need a list, and tells what became of each."""

from collections.abc import Callable
from pathlib import Path

from filterd.config import Config
from filterd.config.changes import meaning_of_policy
from filterd.core.errors import FilterdError
from filterd.core.events import Summary
from filterd.ingest.signatures import begins_as_picture
from filterd.offline.edit_lists import EditList, ListState
from filterd.review.pardon_store import PardonError, PardonStore

_HEAD_BYTES = 2048


class Library:
    """The edit lists of one run. `status` is the exit status for the films that the scan does not judge."""

    def __init__(self, config: Config, policy: str, tell: Callable[[str], None]) -> None:
        self.status = 0
        self._tell = tell
        self._lists: dict[str, EditList] = {}
        try:
            pardons = [pardon.id for pardon, _ in PardonStore(config.state_dir).load()]
        except PardonError:
            pardons = []
        self._judged_by = repr((meaning_of_policy(config, policy), config.detector, config.models, pardons))

    def due(self, inputs: list[str]) -> list[str]:
        """Returns the inputs that are to be scanned. Of those, only films in files get a list."""
        due, done = [], 0
        for given in inputs:
            if not (edit_list := self._list_of(given)):
                due.append(given)
            elif (state := edit_list.state) is ListState.DUE:
                self._lists[given] = edit_list
                due.append(given)
            elif state is ListState.DONE:
                done, self.status = done + 1, max(self.status, edit_list.has_cuts)
            else:
                self._fail(edit_list.refusal)
        if done:
            self._tell(f"filterd: skipped {done} film(s) whose edit list is up to date")
        return due

    def write(self, given: str, summary: Summary) -> None:
        """Writes a film's list. One that was not wholly judged gets none, and so is tried again."""
        if given in self._lists and not summary.error:
            try:
                self._lists[given].write(summary)
            except FilterdError as error:
                self._fail(str(error))

    def _list_of(self, given: str) -> EditList | None:
        try:
            if not (film := Path(given)).is_file():
                self._tell("filterd: an input that is no file gets no edit list")
                return None
            with film.open("rb") as file:
                return None if begins_as_picture(file.read(_HEAD_BYTES)) else EditList(film, self._judged_by)
        except OSError:
            return None  # the scan tells of it

    def _fail(self, cause: str) -> None:
        self._tell(f"filterd: {cause}")
        self.status = 2
