import re
from typing import get_args

import typer
from conftest import ROOT

from irm_edge.cli.app import app
from irm_edge.errors import ErrorCode, WarningCode

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_every_code_is_listed():
    listed = set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/output.md").read_text(), re.MULTILINE))
    assert {*get_args(ErrorCode), *get_args(WarningCode)} <= listed


def test_every_option_is_described():
    def options(command):
        yield from (name for parameter in command.params for name in parameter.opts)
        for child in getattr(command, "commands", {}).values():
            yield from options(child)

    described = set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/commands.md").read_text()))
    offered = {name for name in options(typer.main.get_command(app)) if name[0] == "-"}
    assert offered | {"--help"} == described


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
