import cv2
from playwright.sync_api import expect

from tests.support.daemon import Filterd
from tests.support.firefox import firefox_on
from tests.support.footage import scenery, with_faces, write_video
from tests.support.pages import PHONE, browser_page, draw, fits
from tests.support.scenes import Scene
from tests.support.servers import wait_for


def test_every_page_on_a_phone(tmp_path):
    video = write_video(tmp_path / "tv.mp4", with_faces(7, [(5, 6)], fps=10), fps=10)
    cv2.imwrite(tmp_path / "example.png", scenery(0)[..., ::-1])
    streams = {"tv": {"url": str(video), "loop": True, "thumbnails": True}}
    with Filterd(tmp_path, streams) as daemon, browser_page(viewport=PHONE) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(daemon.url)
        page.get_by_label("Token").fill("admin")
        page.keyboard.press("Enter")
        for visit in (streams_page, history_page, why_page, search_page, controls):
            visit(page, tmp_path)
            assert fits(page), visit.__name__
        page.get_by_role("button", name="Sign out").click()
        page.goto("about:blank")
        page.goto(f"{daemon.url}/#token=view")
        expect(page.get_by_role("article", name="tv")).to_be_visible()
        assert page.get_by_role("button", name="Block").count() == 0
        assert "token" not in page.url
    assert all(url.removeprefix("blob:").startswith((daemon.url, "data:")) for url in requested)


def test_a_childs_own_page_plays_in_firefox(tmp_path, clean):
    streams, profiles = {"tv": {"url": str(clean), "loop": True}}, {"ana": {"token": "ana"}}
    with (
        Filterd(tmp_path, streams, profiles=profiles) as daemon,
        firefox_on(tmp_path, f"{daemon.url}/#token=ana") as evaluate,
    ):
        wait_for(lambda: evaluate("Boolean(document.querySelector('.preview button'))"))
        evaluate("document.querySelector('.preview button').click()")
        wait_for(
            lambda: evaluate(
                "document.querySelector('video')?.getVideoPlaybackQuality().totalVideoFrames > 10"
            )
        )
        assert evaluate("document.querySelector('video').src").startswith("blob:")


def streams_page(page, _):
    expect(page.locator("video")).to_have_js_property("paused", False)
    expect(page.locator("video")).not_to_have_js_property("videoWidth", 0)
    expect(page.get_by_role("article", name="tv")).to_contain_text("A face was seen")
    expect(page.get_by_role("article", name="tv")).to_contain_text("Allowed")


def history_page(page, _):
    page.get_by_role("link", name="History").press("Enter")
    expect(page.locator(".track .block").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert "tv,block,FACE_" in download.value.path().read_text()


def why_page(page, _):
    page.get_by_role("table").get_by_role("link").last.click()
    expect(page.get_by_role("img", name="Detector score: at most 0.")).to_contain_text("threshold")
    expect(page.get_by_role("article")).to_contain_text("No picture of it is kept")


def search_page(page, folder):
    page.get_by_role("link", name="Search").click()
    expect(page.locator(".shot img").first).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="More like this").first.click()
    expect(page.get_by_text("Nearest to that shot")).to_be_visible()
    page.get_by_label("A clip or a picture").set_input_files(folder / "example.png")
    expect(page.get_by_text("Nearest to example.png")).to_be_visible()
    assert page.locator(".shot").count() > 0
    draw(page, "Object", Scene("wide").sketch().object)
    page.locator("label", has_text="Texture").click()
    with page.expect_response(lambda reply: '"texture":[[' in (reply.request.post_data or "")) as reply:
        for key in ("Space", "ArrowLeft", "Space"):
            page.locator("canvas").press(key)
    assert reply.value.json()["tone"] is not None
    expect(page.get_by_text("Nearest to the sketch")).to_be_visible()


def controls(page, _):
    page.get_by_role("link", name="Streams").click()
    page.get_by_role("button", name="Block").click()
    expect(page.get_by_role("article", name="tv")).to_contain_text("Blocked by you")
    page.get_by_role("button", name="Back to the policy").click()
    expect(page.get_by_role("button", name="Back to the policy")).to_be_hidden()
    page.get_by_role("button", name="Add a stream").click()
    page.get_by_label("Address").fill("whip:")
    for name, answer in (
        ("<script>", page.get_by_text("a stream's name is")),
        ("phone", page.get_by_text("Remove")),
    ):
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(answer).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("article")).to_have_count(1)
