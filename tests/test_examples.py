"""Each page's examples run in order, in the folder that ``verglas samples`` writes."""

import ast
import io
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from verglas.cases import CaseMapping
from verglas.demo.samples import write_samples
from verglas.readings import ReadOptions
from verglas.service.settings import Settings
from verglas.service.settings_file import read_settings

ROOT = Path(__file__).parents[1]
# These run until stopped or reach another machine. Their own tests start the servers that they need.
NEEDS_A_SERVER = re.compile(r"://|--digitraffic|--scheduler|--watch|^verglas (serve|demo)\b")


def examples(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


PAGES = [page for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")]) if examples(page)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


def run_shell(example, verglas):
    for command in re.split(r"\n| && ", example.replace("\\\n", " ")):
        if not command.startswith("verglas ") or NEEDS_A_SERVER.search(command):
            continue
        words = shlex.split(command, comments=True)[1:]
        end = words.index(">") if ">" in words else len(words)
        asks_for_password = words[:2] in (["users", "add"], ["users", "password"])
        outcome = verglas(*words[:end], *["--password-stdin"] * asks_for_password)
        assert outcome.code == 0, f"{command}\n{outcome.err}"
        for file in words[end + 1 :]:
            Path(file).write_text(outcome.out, "utf-8")


def run_python(example):
    program = ast.parse(example)
    program.body = [step for step in program.body if not NEEDS_A_SERVER.search(ast.unparse(step))]
    exec(compile(program, "example", "exec"), {})


def read_toml(example, page):
    file = Path("example.toml")
    file.write_text(example, "utf-8")
    if tomllib.loads(example).keys() <= Settings.model_fields.keys():
        read_settings(file)
    else:
        (CaseMapping if page.name == "cases.md" else ReadOptions).from_file(file)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_run(page, samples, verglas, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "try"))
    for language, example in examples(page):
        monkeypatch.setattr("sys.stdin", io.StringIO("a long passphrase for the example\n"))
        if language == "sh":
            run_shell(example, verglas)
        elif language == "python":
            run_python(example)
        else:
            read_toml(example, page)
