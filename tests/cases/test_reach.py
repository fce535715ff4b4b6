"""Whoever holds the store reaches every list in it: with its key, or with `breastcad lists`."""

import csv
import shutil

import pytest

from breastcad.cases.store import account, lists
from breastcad.cases.store.lists import Purpose
from breastcad.cli import main
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.state.reader import identified
from breastcad.ui.state.screen import Screen
from tests.lists import (
    answer,
    case_of,
    drawn,
    visit,
    worklist,
)


@pytest.fixture
def two_lists(service, monkeypatch):
    monkeypatch.setenv("BREASTCAD_STORE", str(service.store.folder))
    lost = worklist(service, "oval.png", "irregular.png", owner="browser:lost")
    answer(lost, "oval.png", "3")
    return lost, worklist(service, "oval.png", owner="login:ana")


def test_only_the_whole_key_makes_a_browser_the_accounts(service):
    key = account.key_of(service.store)
    assert account.key_of(service.store) == key
    assert identified(None, f"token ticket {key}", "", key).owner == account.OWNER
    for secrets in ("", "token ticket", f"token ticket {key[:-1]}", key, "a b é"):
        assert not (guest := identified(None, secrets, "", key)).has_key
        assert guest.owner == guest.browser
    assert not identified(None, "token ticket None", "", None).has_key
    (service.store.folder / "breastcad.key").unlink()
    assert account.key_of(service.store) != key


def test_the_key_opens_every_worklist_and_seen_belongs_to_whoever_saw(service, two_lists):
    def first_opinion_had_seen(tab, name):
        answer(tab, name, "5")
        return case_of(tab, name).reading.opinion.model_seen

    keyed = visit(service, account.OWNER, has_key=True)
    assert len(keyed.readers_lists) == 2 and len(visit(service, "login:ana").readers_lists) == 1
    keyed.open(two_lists[0].stored)
    drawn(keyed)
    drawn(two_lists[1])
    assert not first_opinion_had_seen(two_lists[0], "irregular.png")
    drawn(worklist(service, "P1_L_CC.png", owner="login:ana"))
    own = worklist(service, "irregular.png", "P1_L_CC.png", owner=account.OWNER, has_key=True)
    assert first_opinion_had_seen(own, "irregular.png")
    assert not first_opinion_had_seen(own, "P1_L_CC.png")


def test_what_a_browser_saw_before_it_had_the_key_has_been_seen(service):
    key = account.key_of(service.store)
    drawn(worklist(service, "oval.png", owner=identified(None, "token ticket", "", key).owner))
    reader = identified(None, f"token ticket {key}", "", key)
    tab = OpenList(service, Purpose.WORKLIST, Screen(), reader)
    tab.open(worklist(service, "oval.png", owner=account.OWNER).stored)
    answer(tab, "oval.png", "3")
    assert case_of(tab, "oval.png").reading.opinion.model_seen


def test_images_that_outlive_a_restored_database_stay_until_they_are_deleted(
    service, two_lists, tmp_path, capsys
):
    backup = shutil.copy(database := service.store.folder / "cases.sqlite", tmp_path)
    worklist(service, "P1_L_CC.png")
    shutil.copy(backup, database)
    service.store.tidy()
    lists.delete(service.store, two_lists[1].stored.id)
    assert main(["lists"]) == 0 and len(list(service.store.folder.glob("images/*"))) == 3
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["unlisted", "1"]
    assert main(["lists", "delete", "unlisted"]) == 0
    assert len(list(service.store.folder.glob("images/*"))) == 2


def test_the_account_starts_in_the_last_readers_mode(service, two_lists):
    service.store.prefer("login:ana", "mode", "True")
    account.key_of(service.store)
    assert service.store.preference(account.OWNER, "mode")


def test_lists_shows_and_exports_them_all(service, two_lists, tmp_path, capsys):
    lost, anas = (tab.stored.id for tab in two_lists)
    assert main(["lists"]) == 0
    shown = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert shown == [
        [anas, "1", "0", "login", "ana", "List"],
        [lost, "2", "1", "a", "browser", "List"],
    ]
    service.store.prefer("browser:lost", "mode", "True")
    assert main(["lists", "export", "--out", str(tmp_path / "out")]) == 0

    def column(list_id, file, name):
        text = (tmp_path / "out" / f"List-{list_id}" / file).read_text("utf-8-sig")
        return [row[name] for row in csv.DictReader(text.splitlines())]

    assert column(anas, "worklist.csv", "malignant") == ["0.1"]
    assert column(lost, "worklist.csv", "status") == ["read", "unanswered"]
    assert column(lost, "opinions.csv", "category") == ["3"]
    assert "hides the unanswered cases' scores (1)" in capsys.readouterr().err


def test_lists_deletes_one_and_only_when_it_is_clear_which(service, two_lists, capsys, monkeypatch):
    assert main(["lists", "delete", "List"]) == 2 and "2 lists" in capsys.readouterr().err
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    for typed, left in (("", 2), ("y", 1)):
        monkeypatch.setattr("builtins.input", lambda _, typed=typed: typed)
        assert main(["lists", "delete", two_lists[0].stored.id]) == 0
        assert len(lists.lists_of(service.store, None, Purpose.WORKLIST)) == left
        assert len(list(service.store.folder.glob("images/*"))) == left


def test_lists_makes_no_store(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BREASTCAD_STORE", str(tmp_path / "none" / "yet"))
    assert main(["lists"]) == 0 and "no lists" in capsys.readouterr().out
    assert not any(tmp_path.iterdir())
