"""The manual's code compiles, its links lead somewhere, and the man page knows every option."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
COMPILERS = {"c": ["gcc", "-xc", "-std=gnu11"], "cpp": ["g++", "-xc++", "-std=c++17"]}
FENCED = re.compile(r"^```(c|cpp)\n(.*?)^```", re.S | re.M)
SNIPPETS = [
    pytest.param(language, code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, code) in enumerate(FENCED.findall(page.read_text()))
]


@pytest.mark.parametrize("language, code", SNIPPETS)
def test_code_compiles(run, language, code):
    run(*COMPILERS[language], "-Wall", "-Werror", "-fsyntax-only", "-I", SOURCE / "include", "-", input=code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_calls_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    if page.name not in ("CONTRIBUTING.md", "CHANGELOG.md"):
        api = "".join(header.read_text() for header in (SOURCE / "include/perfscope").iterdir())
        for name in re.findall(r"\b(?:psc|PSC)_\w+", text):
            assert name in api, name


def test_the_man_page_has_every_command_and_option(perfscope, run, need):
    shown = run(need("man"), "--warnings", "-E", "ascii", "-l", SOURCE / "docs/perfscope.1")
    assert shown.stderr == ""
    page = (SOURCE / "docs/perfscope.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", perfscope("--help").stdout, re.M)
    assert "stat" in commands
    for command in commands:
        assert f".SS {command}" in page
        for option in re.findall(r"--[a-z][a-z0-9-]+", perfscope(command, "--help").stdout):
            assert option in page, f"{command} {option}"
