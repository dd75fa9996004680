import json
import subprocess
import sys

import pytest

from filterd.core.errors import FilterdError
from filterd.offline.report import writing_report
from tests.support.daemon import FACES
from tests.support.footage import with_faces, write_video
from tests.support.pages import PHONE, browser_page, fits


def test_one_file_shows_each_inputs_timeline_and_names_stay_text(tmp_path):
    (tmp_path / "<").mkdir()
    names = ["</script><img src=x>.mp4", "missing.mp4"]
    write_video(tmp_path / names[0], with_faces(3, [(2, 3)]))
    (tmp_path / "filterd.yaml").write_text(json.dumps({"policies": FACES}))
    options = ["-c", "filterd.yaml", "--policy", "faces", "--report", "report.html"]
    assert (
        subprocess.run([sys.executable, "-m", "filterd", "scan", *names, *options], cwd=tmp_path).returncode
        == 2
    )
    with browser_page(viewport=PHONE) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("h2").all_inner_texts() == names
        assert page.locator(".badge").all_inner_texts() == ["blocked", "not judged"]
        assert page.locator("td").all_inner_texts()[:2] == ["0:01.6", "0:03.0"]
        assert page.locator(".track .block").count() == 1
        assert page.locator(".track .genre").count() > 0
        assert fits(page)
        assert len(requested) == 1


@pytest.mark.parametrize(
    ("name", "problem"), [("film.mp4", "not an HTML file"), ("no/report.html", "missing")]
)
def test_a_bad_path_is_refused_before_the_scan(tmp_path, name, problem):
    (tmp_path / "film.mp4").write_text("precious")
    with pytest.raises(FilterdError, match=problem), writing_report(tmp_path / name, "default"):
        pytest.fail("the scan began")
