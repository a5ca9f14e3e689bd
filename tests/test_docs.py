"""What the manual names exists: pages and headings, modules, benchmarks, commands and options."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from gleaner.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [
    path
    for folder in ("benchmarks", "cli", "docker", "engine", "proto", "service", "store", "tests", "workers")
    for path in (ROOT / folder).rglob("*")
    if "__pycache__" not in path.parts
]
BLOCK = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def code(page):
    """Each line of its blocks, and each span in backticks."""
    blocks = "".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    return [*blocks.replace("\\\n", "").splitlines(), *re.findall("`(.+?)`", prose(page))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)(.+?)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link)] == []


@each_page
def test_modules_exist(page):
    paths = {path.relative_to(ROOT).as_posix() for path in SOURCES}
    named = [own for own in code(page) if re.fullmatch(r"[\w/]+\.(py|js)", own)]
    named += [
        f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.([a-z_]+)", "\n".join(code(page)))
    ]
    assert [own for own in named if not any(f"/{path}".endswith(f"/{own}") for path in paths)] == []


@each_page
def test_commands_have_their_options(page):
    def unknown(line):
        command, words = typer.main.get_command(app), shlex.split(line.replace("[", " ").replace("]", " "))
        known = {"--help"}
        while True:
            known |= {name for own in command.params for name in (*own.opts, *own.secondary_opts)}
            if not (hasattr(command, "commands") and words and not words[0].startswith("-")):
                return [
                    word for word in words if word.startswith("--") and word.partition("=")[0] not in known
                ]
            if (command := command.commands.get(name := words.pop(0))) is None:
                return [name]

    lines = [found[1] for own in code(page) if (found := re.search(r"(?:^|\s)gleaner ([a-z-][^#|>]*)", own))]
    assert [(line, wrong) for line in lines if (wrong := unknown(line))] == []


@each_page
def test_benchmarks_have_their_options(page):
    def source(*names):
        return "".join((ROOT / "benchmarks" / f"{name}.py").read_text(encoding="utf-8") for name in names)

    commands = [shlex.split(own)[2:] for own in code(page) if own.startswith("python -m benchmarks.")]
    asked = [(name, word.strip("[]").partition("=")[0]) for name, *words in commands for word in words]
    options = [
        (name.removeprefix("benchmarks."), word) for name, word in asked if re.fullmatch(r"--\S+", word)
    ]
    assert [own for own in options if f'"{own[1]}"' not in source(own[0], "harness", "deployment")] == []


def test_the_readme_lists_every_page_and_a_page_every_benchmark():
    readme, manual = prose(PAGES[0]), "\n".join(own for page in PAGES for own in code(page))
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []
    programs = [path for path in (ROOT / "benchmarks").glob("*.py") if b".parse_args()" in path.read_bytes()]
    assert [path.stem for path in programs if not re.search(rf"benchmarks\.{path.stem}\b", manual)] == []
