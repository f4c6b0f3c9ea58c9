"""The manual's examples run, its links lead somewhere, and its reference is current."""

import doctest
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import csom

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^csom (?:.*\\\n)*.*", re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def as_script(text):
    """Return a page's Python blocks and csom commands as one script, on the page's line numbers."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        first = text.count("\n", 0, block.start(2))
        if language == "python":
            lines[first : first + code.count("\n")] = code.splitlines()
        elif language == "sh":
            for command in COMMAND.finditer(code):
                words = shlex.split(command[0].replace("\\\n", ""), comments=True)
                call = f"__import__('subprocess').check_call({[sys.executable, '-m', *words]})"
                lines[first + code.count("\n", 0, command.start())] = call
    return "\n".join(lines)


def run(script, name, folder):
    """Run in a fresh process, so that no page leans on what another imported or registered."""
    paths = [str(Path(csom.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    settings = {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "MPLBACKEND": "agg"}
    runner = f"exec(compile(__import__('sys').stdin.read(), {str(name)!r}, 'exec'))"
    return subprocess.run(
        [sys.executable, "-X", "utf8", "-W", "error::RuntimeWarning", "-c", runner],
        input=script,
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if as_script(text_of(page)).strip()])
def test_examples_run_from_top_to_bottom(page, tmp_path):
    result = run(as_script(text_of(page)), page, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("block", ["python\nx = 1\n1 / 0", "sh\nmake\ncsom info \\\n  absent.csom"])
def test_a_broken_example_fails_with_its_line(block, tmp_path):
    result = run(as_script(f"# Title\n```{block}\n```\n"), "page.md", tmp_path)
    assert result.returncode != 0
    assert '"page.md", line 4' in result.stderr


@each(PAGES)
def test_no_example_escapes_by_its_fence(page):
    text = text_of(page)
    languages = [language for language, _ in BLOCK.findall(text)]
    assert 2 * len(languages) == text.count("```"), "a fence is indented or left open"
    assert set(languages) <= {"python", "pycon", "sh", "text", "toml", "yaml"}


@each([page for page in PAGES if "```pycon" in text_of(page)])
def test_sessions_print_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [code for language, code in BLOCK.findall(text_of(page)) if language == "pycon"]
    names = {"csom": csom} | {name: getattr(csom, name) for name in csom.__all__}
    session = doctest.DocTestParser().get_doctest("\n".join(blocks), names, page.name, None, 0)
    assert not doctest.DocTestRunner().run(session).failed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", text_of(page)))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    readme = text_of(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]


@each(PAGES)
def test_install_commands_do_not_ask_pypi_for_csom(page):
    assert not re.findall(r"pip install ['\"]?csom(?![-\w])", text_of(page))


def test_the_reference_is_what_the_docstrings_say():
    generator = runpy.run_path(str(ROOT / "docs/make_api.py"))
    is_current = text_of(generator["PAGE"]) == generator["page"]()
    assert is_current, "docs/api.md is out of date: run `make docs`"
