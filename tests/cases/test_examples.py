import pytest

from breastcad.cases.examples import Examples
from breastcad.cli import main
from breastcad.imaging.gather.data_folder import images_under
from breastcad.imaging.kinds import Modality
from breastcad.settings import Settings
from breastcad.training.datasets.ultrasound import load_breast
from tests.servers import publishers_zip, serving


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    images_under.cache_clear()  # it knows this folder by a relative name


def offered(tmp_path):
    (examples := Examples(Settings(cache=tmp_path), tmp_path / "drawn")).look_again()
    return examples.of(Modality.ULTRASOUND)


def download(answer, monkeypatch):
    with serving(lambda *_: answer) as address:
        monkeypatch.setenv("BREASTCAD_EXAMPLES_URL", f"{address}/BrEaST.zip")
        return main(["examples", "--download"])


def test_a_download_keeps_only_the_examples_and_credits_them(tmp_path, monkeypatch, capsys):
    assert download((200, publishers_zip()), monkeypatch) == 0
    assert "100%" in capsys.readouterr().err
    examples = offered(tmp_path)
    assert [example.source for example in examples] == ["BrEaST"] * 3
    assert len(list((tmp_path / "examples").iterdir())) == 4
    assert "Pawłowska et al." in (tmp_path / "examples/CREDITS.md").read_text("utf-8")
    # A title is seen before the reading, and so must not give the truth away.
    assert not any(x.truth.split(":")[0].lower() in x.title.lower() for x in examples)


@pytest.mark.parametrize(
    ("status", "length", "cause"),
    [(404, 0, "could not be downloaded"), (200, 5000, "damaged"), (200, 2, "not BrEaST's zip")],
)
def test_a_failed_download_leaves_the_phantoms(
    status, length, cause, tmp_path, monkeypatch, capsys
):
    assert download((status, publishers_zip()[:length]), monkeypatch) == 2
    assert cause in capsys.readouterr().err
    assert all(example.title.startswith("Phantom") for example in offered(tmp_path))


def test_examples_are_copied_from_a_users_own_download(data, tmp_path):
    assert main(["examples", str(data)]) == 0
    assert {"case011", "P3_L_CM_CC"} <= {path.stem for path in tmp_path.glob("examples/*")}
    assert "Khaled et al." in (tmp_path / "examples/CREDITS.md").read_text("utf-8")


def test_the_lesions_follow_the_stated_rule(data):
    def commonest(samples, fact):
        values = [sample.facts[fact] for sample in samples]
        return [s for s in samples if s.facts[fact] == max(values, key=values.count)]

    labelled = ([s for s in load_breast(data) if s.label == x] for x in ("malignant", "benign"))
    diagnosed = ([s for s in own if s.facts["type"] != "not applicable"] for own in labelled)
    typical = [commonest(commonest(own, "type"), "birads")[0].name for own in diagnosed]
    shown = Examples(Settings(data=data), data).of(Modality.ULTRASOUND)
    assert [example.paths[0].stem for example in shown[:2]] == typical
