from contextlib import closing

import pytest

from filterd.archive.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened, opened.reading():
        yield opened
