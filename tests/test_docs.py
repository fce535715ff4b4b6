"""Every command in the README and the docs is parsed by the program that it names."""

import importlib.util
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from breastcad.cli import parser
from breastcad.training import cli as training
from breastcad.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES += [ROOT / "benchmarks/README.md", *sorted((ROOT / "breastcad").rglob("README.md"))]
OURS = ("breastcad", "python", "pip", "make", "hf", "torchrun", "pytest")
# These are the system's own, and the shell checks how they are written.
SYSTEM = {"mkdir", "cd", "tar", "py", "python3"}


def commands(page):
    text = page.read_text("utf-8")
    for language, block in re.findall(r"```(sh|bat)\n(.*?)```", text, re.DOTALL):
        block = block.replace("\\", "/") if language == "bat" else block.replace("\\\n", " ")
        yield from ((line, True) for line in block.splitlines() if line.strip())
    inline = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    yield from ((each, False) for each in inline if each.split()[0] in OURS and " " in each)


def with_our_own(parser, words, whole):
    """A sentence may name a command without all its arguments, but never one that it lacks."""
    try:
        return parser.parse_args(words)
    except SystemExit as stopped:
        if stopped.code and whole:
            raise
    with pytest.raises(SystemExit, match="0"):
        parser.parse_args([*words, "--help"])
    return None


def python_module(words, whole):
    assert words[0] == "-m" and importlib.util.find_spec(words[1])
    if words[1] == "training":
        args = with_our_own(training.parser(), words[2:], whole)
        if args and args.command == "run" and args.recipe != "RECIPE":
            read_recipe(args.recipe, args.quick, args.set)


def parse(program, words, whole):
    if program == "breastcad":
        with_our_own(parser(), words, whole)
    elif program == "python":
        python_module(words, whole)
    elif program == "torchrun":
        from torch.distributed.run import parse_args

        args = parse_args(words)
        python_module(["-m", args.training_script, *args.training_script_args], whole)
    elif program == "make":
        subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)
    elif program == "pip":
        from pip._internal.commands import create_command

        _, targets = create_command(words[0]).parse_args(words[1:])
        extras = re.findall(r"\[(\w+)\]", " ".join(targets))
        assert all(f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text() for extra in extras)
    elif program == "hf":
        from huggingface_hub.cli.hf import app

        command = app
        while hasattr(command, "commands"):
            _, command, words = command.resolve_command(command.context_class(command), words)
        command.make_context("hf", words)
    elif program == "pytest":
        assert (ROOT / words[0]).exists()
    else:
        assert program in SYSTEM


@pytest.mark.parametrize(
    ("line", "whole"), list(dict.fromkeys(each for page in PAGES for each in commands(page)))
)
def test_a_documented_command_parses(line, whole):
    subprocess.run(["sh", "-n", "-c", line], check=True)
    for part in line.split("&&"):
        words = shlex.split(part.partition(" > ")[0], comments=True)
        program, *arguments = (word for word in words if not re.match(r"[A-Z_]+=", word))
        parse(Path(program).name, arguments, whole)


@pytest.mark.parametrize(
    "line", ["breastcad read a --jsonl", "breastcad spaces a/b", "hf upload a . . --exclude b c"]
)
def test_a_wrong_command_would_not(line):
    program, *words = line.split()
    with pytest.raises(BaseException, match=r"^2$|unexpected extra"):
        parse(program, words, whole=True)


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_every_link_leads_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (path := page.parent / target if target else page).exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles]
