"""History, Why and Search on a phone, over a made-up past."""

import asyncio
import csv
import io
import re
import time
from contextlib import closing

from PIL import Image
from playwright.sync_api import expect

from filterd.archive.store import ArchiveStore
from filterd.core.events import Genre, Status, StreamEvent, Verdict
from filterd.core.timeline import TimelineSpan
from tests.support.api import api
from tests.support.archives import shot
from tests.support.footage import cat
from tests.support.pages import PHONE, browser_page, fits


def make_past(state_dir):
    now = time.time()
    genre = {"policy": "no-news", "model": "genre", "label": "news", "score": 0.9}
    spans = [
        TimelineSpan("shed", "den", "genre", "unknown", now - 3000, now - 2759),
        TimelineSpan("allowed", "den", "override", "allow", now - 900, now - 600),
        TimelineSpan("hidden", "den", "block", "explicit", now - 800, now - 790, {"overridden": True}),
        TimelineSpan("old", "den", "block", "genre:news", now - 3900, now - 3300, genre),
        TimelineSpan("dark", "dead", "block", "unjudged", now - 500, now - 200),
        TimelineSpan(
            "pupil",
            "proxy",
            "block",
            "explicit",
            now - 9,
            now - 8,
            {"user": "<b>ana", "host": "a.example", "count": 13},
        ),
        *(
            TimelineSpan(f"{n}", "busy", "block", "explicit", now - 200_000 + n, now - 199_999.5 + n)
            for n in range(130)
        ),
    ]
    with closing(ArchiveStore(state_dir)) as store, store.writing():
        for span in spans:
            store.put_span(span)
        for number, name in enumerate(("news", "tennis")):
            event = StreamEvent("den", Genre(name, (), 1, 0, 3, name, (), 0.7 + number / 5))
            store.add_event(now - 3899 + 3 * number, event.message)
        store.add_shot("den", now, shot())


async def test_they_tell_the_truth(tmp_path, monkeypatch):
    def browse(url):
        with browser_page(viewport=PHONE, timezone_id="Asia/Tokyo") as page:
            page.goto(f"{url}/#token=a")
            page.get_by_role("link", name="History").click()
            for fault in FAULTS:
                fault(page, tmp_path)
                assert fits(page), fault.__name__

    make_past(tmp_path)
    monkeypatch.setattr("filterd.web.history.MAX_SPANS", 50)
    async with api(tmp_path) as site:
        site.states.update("tv", Status("live"), 9, [Verdict("block", "explicit", "default", 2, 9, 0.5)])
        await asyncio.to_thread(browse, site.url)


def choose(page, stream, period="Last 24 hours"):
    page.get_by_label("Stream").select_option(stream)
    page.get_by_label("Period").select_option(period)


def gaps_and_allows_are_named(page, _):
    choose(page, "den")
    expect(page.locator("main")).to_contain_text("4\xa0min of den has no genre")
    expect(page.locator("main")).to_contain_text("5\xa0min of den was allowed by an adult")
    expect(page.locator(".track .override")).to_be_visible()
    expect(page.get_by_role("row", name="Nudity was seen")).to_contain_text("allowed by an adult")


def an_unjudged_stream_is_not_called_clean(page, _):
    choose(page, "dead")
    expect(page.locator("main")).to_contain_text("not all video was checked")


def blocks_keep_their_start_and_do_not_look_finished(page, _):
    choose(page, "", "Last hour")
    expect(page.get_by_role("row", name="Not allowed now: news")).to_contain_text("10\xa0min")
    expect(page.get_by_role("row", name="tv")).to_contain_text("so far")


def the_proxys_blocks_are_listed_by_user(page, _):
    page.get_by_role("button", name="<b>ana").click()
    expect(page.get_by_role("row", name="Nudity was seen")).to_contain_text(
        re.compile("on a.example13 times")
    )
    page.get_by_role("button", name="Only <b>ana").click()


def show_all_is_all(page, _):
    choose(page, "busy", "Last 7 days")
    expect(page.locator("main")).to_contain_text("Only the latest part is drawn")
    page.get_by_role("button", name="Show all 130").click()
    expect(page.locator("tbody tr")).to_have_count(130)


def a_failed_load_leaves_no_other_streams_data(page, _):
    page.route("**/v1/history?*", lambda route: route.abort())
    choose(page, "den")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    assert page.locator("table").count() == page.get_by_role("button", name="Delete").count() == 0
    page.unroute("**/v1/history?*")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("button", name="Delete")).to_be_visible()


def filters_outlast_a_reload_and_the_csv_is_in_the_pages_zone(page, _):
    choose(page, "tv", "Today")
    page.reload()
    expect(page.get_by_label("Period")).to_have_value("Today")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert {(row["stream"], row["end"][-6:]) for row in rows} == {("tv", "+09:00")}
    assert rows[-1]["kind"].endswith(" total")


def why_opens_at_its_answer_and_plots_the_rules_genre(page, _):
    choose(page, "")
    page.get_by_role("link", name="Not allowed now: news", exact=True).click()
    expect(page.get_by_role("img", name="Confidence that this is news: at most 0.70")).to_be_visible()
    expect(page.get_by_role("heading", name="Why den was blocked")).to_be_in_viewport()
    assert page.evaluate("scrollY") == 0


def uploads_follow_each_other_and_show_on_screen(page, folder):
    Image.fromarray(cat()).save(folder / "small.png")
    Image.fromarray(cat()).resize((8000, 6000), Image.Resampling.NEAREST).save(photo := io.BytesIO(), "JPEG")
    page.get_by_role("link", name="Search").click()
    chooser = page.get_by_label("A clip or a picture")
    chooser.set_input_files(folder / "small.png")
    expect(page.get_by_text("Searching…")).to_be_in_viewport()
    expect(chooser).to_have_value("")  # so the same file is a change
    chooser.set_input_files({"name": "48MP.jpg", "mimeType": "image/jpeg", "buffer": photo.getvalue()})
    expect(page.get_by_text("Nearest to 48MP.jpg")).to_be_in_viewport()
    with (folder / "film.mp4").open("wb") as film:
        film.truncate(65 << 20)
    chooser.set_input_files(folder / "film.mp4")
    expect(page.get_by_role("alert")).to_contain_text("larger than the limit of 64 MB")


FAULTS = (
    gaps_and_allows_are_named,
    an_unjudged_stream_is_not_called_clean,
    blocks_keep_their_start_and_do_not_look_finished,
    the_proxys_blocks_are_listed_by_user,
    show_all_is_all,
    a_failed_load_leaves_no_other_streams_data,
    filters_outlast_a_reload_and_the_csv_is_in_the_pages_zone,
    why_opens_at_its_answer_and_plots_the_rules_genre,
    uploads_follow_each_other_and_show_on_screen,
)
