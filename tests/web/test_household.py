"""A parent's paths through the dashboard, and what the page shows when things go wrong."""

import json
import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.camera import Camera
from tests.support.daemon import FACES, Filterd
from tests.support.pages import PHONE, browser_page, fits
from tests.support.provider import PASSWORD, IptvProvider
from tests.support.servers import wait_for


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def fill_in(page, verb="Save", **fields):
    for label, value in fields.items():
        control = page.get_by_role("dialog").get_by_label(re.compile(f"^{label.replace('_', ' ')}"))
        control.select_option(value) if label == "Policy" else control.fill(value)
    assert fits(page)
    press(page.get_by_role("dialog"), verb)


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def test_from_an_empty_dashboard_to_a_childs_playlist(tmp_path):
    daemon = Filterd(tmp_path, {})
    daemon.edit(http={"listen": daemon.settings["http"]["listen"]})
    with IptvProvider() as provider, daemon, browser_page(viewport=PHONE) as page:
        file, command = (
            daemon.config.read_bytes(),
            [sys.executable, "-m", "filterd", "link", "-c", daemon.config],
        )
        link = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        wait_for(lambda: str(tmp_path / "state/tokens/admin") in daemon.output)
        assert link.partition("=")[2] not in daemon.output
        page.goto(daemon.url)
        expect(page.get_by_label("Token")).to_be_visible()
        page.goto(link)

        page.get_by_role("link", name="a TV provider").click()
        fill_in(page, Name="tv", Address="provider.example")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Address: it must start with")
        fill_in(page, Address=provider.playlist_url)
        expect(card(page, "tv")).to_contain_text("4 channel(s)")

        page.get_by_role("link", name="Policies").click()
        expect(card(page, "faces")).to_contain_text("From the configuration file")
        press(page, "Add a policy")
        page.get_by_role("group", name="These genres").get_by_label("adverts").check()
        press(page, "Add hours")
        fill_in(page, Name="children", Minutes_a_day="90", Time_zone="Middle/Earth")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Time zone: ")
        fill_in(page, Time_zone="Europe/Berlin")
        expect(card(page, "children")).to_contain_text(
            re.compile("nudity, adverts.*20:30 to 07:00: nothing.*1.h 30")
        )

        page.get_by_role("link", name="Streams").click()
        page.get_by_role("link", name="Make a first profile").click()
        page.get_by_label(re.compile("^Channels")).select_option("some")
        page.get_by_label("Group 1").check()
        fill_in(page, Name="Zoë", Policy="children")
        address = card(page, "Zoë").get_by_label("Playlist tv").input_value().removeprefix(daemon.url)
        assert re.findall(r"/live/(\S+)\.ts", daemon.get(address)[1]) == ["tv.uk-channel-1"]
        press(card(page, "Zoë"), "Pause")
        expect(card(page, "Zoë")).to_contain_text("Paused by you")
        assert fits(page)

        daemon.kill()
        daemon.start()
        page.reload()
        expect(card(page, "Zoë")).to_contain_text("Paused by you")
        press(card(page, "Zoë"), "Give more time")
        expect(card(page, "Zoë")).to_contain_text("1\xa0h 45\xa0min left")
        page.get_by_role("link", name="Policies").click()
        press(card(page, "children"), "Delete")
        expect(page.get_by_role("alert")).to_contain_text("this policy is used by Zoë")
        assert PASSWORD not in page.content() + daemon.output
        assert daemon.config.read_bytes() == file


@pytest.mark.slow
def test_the_page_never_looks_live_when_it_is_not(tmp_path, subtests):
    (tmp_path / "state").mkdir()
    lost = {"format": 1, "streams": {"lost": {"url": "whip:", "policy": "renamed"}}}
    (tmp_path / "state/streams.json").write_text(json.dumps(lost))
    policies = FACES | {"bedtime": {"rules": [{"allow_only": []}]}}
    with Camera() as camera, browser_page(viewport=PHONE) as page:
        dead = {"url": "rtsp://127.0.0.1:1/tv", "mode": "monitor"}
        with Filterd(tmp_path, {"tv": {"url": camera.url}, "dead": dead}, policies=policies) as daemon:
            daemon.camera = camera
            page.goto(f"{daemon.url}/#token=admin")
            for fault in FAULTS:
                with subtests.test(fault.__name__):
                    fault(page, daemon)
                    assert fits(page)


def cards_speak_plainly(page, daemon):
    expect(card(page, "dead")).to_contain_text(re.compile("only reported on.*This channel is not answering"))
    daemon.camera.shows_face = True
    expect(card(page, "tv")).to_contain_text("A face was seen")
    card(page, "tv").get_by_label("How long to allow").select_option("30 min")
    press(card(page, "tv"), "Allow for")
    expect(card(page, "tv")).to_contain_text("Allowed by you, 30\xa0min left")
    press(card(page, "tv"), "Back to the policy")
    daemon.camera.shows_face = False


def a_card_follows_its_policy(page, daemon):
    daemon.get("/v1/streams/tv/policy?token=admin", "PUT", b'{"policy": "bedtime"}')
    expect(card(page, "tv").get_by_label("Policy")).to_have_value("bedtime")
    expect(card(page, "tv")).to_contain_text("Not now")
    card(page, "tv").get_by_label("Policy").select_option("default")
    expect(card(page, "tv")).to_contain_text("Nothing forbidden was seen")


def a_stream_whose_policy_is_gone_can_be_started(page, _):
    expect(card(page, "lost")).to_contain_text(re.compile("Not running.*renamed"))
    press(card(page, "lost"), "Start")
    expect(card(page, "lost")).to_contain_text("Not in use")


def a_new_card_is_on_screen_and_capitals_do_no_harm(page, daemon):
    press(page, "Add a stream")
    fill_in(page, "Add", Name="new", Address=daemon.camera.url.replace("rtsp", "RTSP"))
    expect(card(page, "new")).to_be_in_viewport()
    expect(card(page, "new")).to_contain_text("Nothing forbidden was seen")
    press(card(page, "new"), "Remove")


def a_frozen_daemon_is_noticed(page, daemon):
    daemon.freeze()
    card(page, "tv").get_by_role("button", name="Block").scroll_into_view_if_needed()
    expect(card(page, "tv").locator(".badge")).to_have_text("Unknown")
    expect(page.get_by_role("status")).to_contain_text("not answering")
    expect(page.get_by_role("status")).to_be_in_viewport()
    press(card(page, "tv"), "Block")
    expect(page.get_by_role("alert")).to_contain_text("may not have been done")
    daemon.thaw()
    expect(card(page, "tv").locator(".badge")).not_to_have_text("Unknown")


def many_tabs_hold_nothing_up(page, daemon):
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.route("**/live/**", lambda route: route.abort())  # decoding six previews would take a core
        tab.goto(f"{daemon.url}/#token=admin")
        expect(card(tab, "dead")).to_be_visible()
    press(card(tabs[-1], "dead"), "Block")
    expect(card(page, "dead")).to_contain_text("Blocked by you")
    for tab in tabs:
        tab.close()


def no_address_of_video_holds_the_admin_token(page, _):
    page.add_init_script("HTMLMediaElement.prototype.canPlayType = () => ''")
    page.route("**/hls.*", lambda route: route.abort())
    page.reload()
    expect(card(page, "tv").get_by_role("link", name="Open it in a player")).to_have_attribute(
        "href", re.compile("token=view$")
    )


def a_page_opened_without_the_daemon_recovers(page, daemon):
    page.route("**/v1/**", lambda route: route.abort())
    page.goto(f"{daemon.url}/#token=view")
    expect(page.get_by_text("Trying again")).to_be_visible()
    assert page.get_by_role("link", name="Policies").count() == 0
    page.unroute("**/v1/**")
    expect(card(page, "tv")).to_be_visible()
    assert page.get_by_role("button", name="Block").count() == 0


def a_replaced_token_is_called_that(page, daemon):
    daemon.edit(http=daemon.settings["http"] | {"view_token": "another"})
    daemon.popen.send_signal(signal.SIGHUP)
    expect(page.get_by_role("alert")).to_contain_text("This token has been replaced")
    expect(page.get_by_label("Token")).to_be_visible()


FAULTS = (
    cards_speak_plainly,
    a_card_follows_its_policy,
    a_stream_whose_policy_is_gone_can_be_started,
    a_new_card_is_on_screen_and_capitals_do_no_harm,
    a_frozen_daemon_is_noticed,
    many_tabs_hold_nothing_up,
    no_address_of_video_holds_the_admin_token,
    a_page_opened_without_the_daemon_recovers,
    a_replaced_token_is_called_that,
)
