import re
import runpy
from pathlib import Path

import pytest
from typer.main import get_command

from verglas.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
REFERENCE = runpy.run_path(str(ROOT / "scripts/write_command_reference.py"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.parametrize("script", ["write_command_reference.py", "write_settings_reference.py"])
def test_the_generated_references_are_current(script):
    writer = runpy.run_path(str(ROOT / "scripts" / script))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), f"run scripts/{script}"


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_examples_use_commands_and_options_that_exist(page):
    commands = dict(REFERENCE["commands"](get_command(app)))
    for example in re.findall(
        r"^verglas [^#|\n]*", page.read_text("utf-8").replace("\\\n", " "), re.MULTILINE
    ):
        named = [name for name in commands if f"{example} ".startswith(f"{name} ")]
        assert named, example
        options = {option for p in commands[named[0]].params for option in p.opts + p.secondary_opts}
        assert set(re.findall(r"(?<= )--[a-z0-9-]+", example)) <= options, example


@each_page
def test_links_name_headings_that_exist(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / file if file else page).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file
