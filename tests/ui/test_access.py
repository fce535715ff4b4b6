"""Who reaches which lists and files, on an app that is started as on a radiologist's laptop."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import urllib.request

import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from benchmarks.server import APP, free_port, running_app
from breastcad.cli import main
from breastcad.errors import BreastCADError
from breastcad.models.encoders.specs import CHECKPOINTS, CONVNEXT, fetch_shared
from breastcad.settings import Settings
from breastcad.ui.server import network
from tests.pacs.peers import until
from tests.release.record import FIXTURES, IMAGES
from tests.ui.driving import download, link_in, read_list, record, upload, visiting

TINY = {"BREASTCAD_WEIGHTS": str(FIXTURES / "tiny"), "BREASTCAD_DATA": ""}
# The tests themselves may run under nohup, which the app would inherit.
IN_A_MACS_TERMINAL = """
import resource, runpy, signal
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
signal.signal(signal.SIGHUP, signal.SIG_DFL)
runpy.run_module("breastcad", run_name="__main__")
"""


@contextlib.contextmanager
def laptop(folder):
    """With a proxy that leads nowhere, and macOS's limit on open files."""
    fetch_shared(Settings.from_environment())
    CHECKPOINTS[CONVNEXT].fetch(None)
    closed = f"127.0.0.1:{free_port()}"
    own = {"BREASTCAD_STORE": str(folder / "store"), "GRADIO_TEMP_DIR": str(folder / "temporary")}
    own |= {"HTTP_PROXY": f"http://{closed}", "ALL_PROXY": f"socks://{closed}"}
    own |= {"NO_PROXY": "", "no_proxy": ""}
    command = (sys.executable, "-c", IN_A_MACS_TERMINAL, "app")
    with running_app(folder / "log", command, **TINY, **own) as (address, pid):
        yield address, link_in(folder / "log"), pid


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with laptop(folder := tmp_path_factory.mktemp("laptop")) as (address, link, _):
        yield address, link, folder


def uploads_in(folder):
    return set(folder.glob("temporary/*/served/*/*/*"))


def saved_lists(page):
    expect(page.get_by_label("Second-reader mode")).to_be_enabled()
    page.get_by_role("tab", name="Worklists").click()
    return page.get_by_label("Saved lists").locator("option:not([value=''])")


@pytest.mark.slow
def test_the_link_finds_the_lists_in_any_browser_on_any_port(browser, tmp_path):
    with laptop(tmp_path) as (_, link, pid), visiting(browser, link) as page:
        read_list(page, "1 examination read", IMAGES / "oval.png")
        record(page, "worklist", "3")
        assert "key" not in page.url and any(tmp_path.glob("temporary/*"))
        os.kill(pid, signal.SIGHUP)  # the terminal is closed
        until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG))
        assert not any(tmp_path.glob("temporary/*"))
        page.get_by_role("button", name="Export CSV").click()
        expect(page.get_by_role("alert").filter(has_text="can't be reached")).to_be_visible()
    with laptop(tmp_path) as (address, link, _):
        with visiting(browser, f"{address}/?key=guessed") as guest:
            listed = saved_lists(guest)
            expect(guest.get_by_text("You see only the lists of this browser")).to_be_visible()
            expect(listed).to_have_count(0)
            read_list(guest, "1 examination read", IMAGES / "irregular.png")
        with visiting(browser, link) as page:
            for _ in range(2):
                expect(page.locator("#worklist-result .opinion")).to_contain_text("BI-RADS 3")
                expect(saved_lists(page)).to_have_count(2)
                page.reload()


def test_a_download_is_served_only_to_its_browser_and_an_upload_to_nobody(browser, started):
    address, _, folder = started
    with visiting(browser, address) as page, visiting(browser, address) as other:
        read_list(page, "1 examination read", IMAGES / "oval.png")
        page.get_by_role("button", name="Export CSV").click()
        target = page.locator("a[download='worklist.csv']").get_attribute("href")
        assert "oval.png" in page.request.get(target).text()
        page.context.clear_cookies()  # as in a frame
        assert "oval.png" in download(page, "worklist.csv").read_text("utf-8-sig")
        expect(saved_lists(other)).to_have_count(0)
        for taken in (target, target.replace("file=", "file/")):
            assert other.request.get(taken).status == 403

        picture = {"name": "a.png", "mimeType": "image/png", "buffer": b"a picture"}
        first, second = (
            each.request.post(f"{address}/gradio_api/upload", multipart={"files": picture}).json()
            for each in (page, other)
        )
        assert first != second
        assert other.request.get(f"{address}/gradio_api/file={first[0]}").status == 403
    (prepared,) = folder.glob("temporary/**/worklist.csv")
    given = [{"path": str(prepared), "meta": {"_type": "gradio.FileData"}}]
    client = Client(address, verbose=False, analytics_enabled=False)
    client.endpoints[client._infer_fn_index("/ultrasound", None)]._upload_file = lambda f, **_: f
    assert (
        client.predict(given, api_name="/ultrasound")[0]["message"] == "That file was not uploaded."
    )


def test_300_files_arrive_and_long_folders_keep_a_breast_together(browser, started, tmp_path):
    inner = tmp_path.joinpath("in", *["Контрастная маммография пациенток"] * 4)
    inner.mkdir(parents=True)
    for view in ("CC", "MLO"):
        (inner / f"L_CM_{view}.png").write_bytes((IMAGES / f"P1_L_CM_{view}.png").read_bytes())
    for number in range(300):
        (tmp_path / "in" / f"{number}.txt").write_text(str(number))
    before = uploads_in(started[2])
    with visiting(browser, started[0]) as page:
        saved_lists(page)
        upload(page, "worklist-folder", tmp_path / "in")
        expect(page.locator("#worklist-table .progress")).to_contain_text("1 examination read.")
        page.locator("#worklist-table tr[data-case]").click()
        expect(page.locator("#worklist-viewer figure")).to_have_count(2)
        expect(page.locator("#worklist-viewer")).to_contain_text(f"{inner.name}/L_CM_MLO.png")
    assert uploads_in(started[2]) <= before  # the list has its own copies


def test_the_routes_need_no_key_and_keep_a_files_name(started, tmp_path):
    (path := tmp_path / f"{'я' * 120} #1.png").write_bytes((IMAGES / "oval.png").read_bytes())
    client = Client(started[0], verbose=False, analytics_enabled=False)
    before = uploads_in(started[2])
    (result,) = client.predict([handle_file(path)], api_name="/ultrasound")
    assert uploads_in(started[2]) <= before
    assert result["case"] == path.name and result["probabilities"]


def test_an_upload_that_is_cut_short_leaves_nothing(started):
    before = uploads_in(started[2])
    part = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\nbytes\r\n'
    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    request = urllib.request.Request(f"{started[0]}/gradio_api/upload", part * 2, kind)
    with pytest.raises(OSError, match="400"):
        urllib.request.urlopen(request)
    assert uploads_in(started[2]) <= before


def test_beyond_loopback_it_wants_a_password_or_the_word_for_none(monkeypatch, capsys):
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setattr(socket.socket, "bind", None)  # it never comes to that
    assert main(["app"]) == 2 and "BREASTCAD_ALLOW_NO_PASSWORD=1" in capsys.readouterr().err
    with pytest.raises(BreastCADError, match="no password"):
        network.check_address(Settings(host="[::]"))
    for allowed in ({"password": "a"}, {"allow_no_password": True}, {"space": "a/b"}):
        network.check_address(Settings(host="0.0.0.0", **allowed))
    for host in ("localhost", "127.0.0.2", "[::1]"):
        network.check_address(Settings(host=host))


def test_a_replaced_study_password_ends_its_session_which_says_so(browser, tmp_path, capsys):
    folder = shutil.copytree(FIXTURES / "83a4990/study", tmp_path / "study")

    def new_password():
        assert main(["study", "password", str(folder), "reader3"]) == 0
        return capsys.readouterr().out.split()[1]

    def sign_in(page, password):
        page.get_by_label("username").fill("reader3")
        page.get_by_label("password").fill(password)
        page.get_by_role("button", name="Login").click()
        expect(page.get_by_role("button", name="Record unaided")).to_be_visible()

    command, password = (*APP[:-1], "study", "serve", folder), new_password()
    own = {"BREASTCAD_WEIGHTS": str(FIXTURES / "83a4990/weights")}
    with (
        running_app(tmp_path / "log", command, **own) as (address, _),
        visiting(browser, address) as page,
        visiting(browser, address) as elsewhere,
    ):
        sign_in(page, password)
        sign_in(elsewhere, password := new_password())
        page.get_by_label("3", exact=True).check()
        page.get_by_label("Your suspicion").fill("40")
        page.get_by_role("button", name="Record unaided").click()
        page.get_by_role("button", name="Sign in again").click()
        sign_in(page, password)  # to the same question, as nothing was recorded
