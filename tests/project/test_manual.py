"""The manual says what the product does: its commands run, and its references are fresh."""
import os
import re
import shlex
import shutil
import socket

import pytest

from support.harness import BUILD, OPENMPI, ROOT, collscope, query, run
from support.modelled import MS, Program
from support.project import DEMO_BYTES, FRESH, commands, keeping

MAN_PAGE = BUILD / "share/man/man1/collscope.1"
COMPLETION = BUILD / "share/bash-completion/completions/collscope"


def examples(page):
    """Each indented line that starts with "$ ", and the output that the page shows under it."""
    found = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n|\n(?=    (?!\$ )))*)",
                       (ROOT / page).read_text(), re.M)
    assert found
    return found


def shape(text):
    """The text without what differs between runs: numbers, units, the host and the layout."""
    text = re.sub(rf"\b{re.escape(socket.gethostname())}\b", "vm", text)
    text = re.sub(r"trace is in \S*/", "trace is in ", text)
    return " ".join(re.sub(r"\d[\d,.]*( ([mun]?s|[KMG]?i?B(/s)?)\b)?| - ", " # ", text).split())


def model_demo(command, folder):
    """A trace of doc/demo.c with the times of a quiet machine."""
    program = Program()
    program.truth.hosts, program.truth.command = ["vm"], command
    send, recv, exchange, reduce = range(1, 5)
    program.truth.sites = [(name, "demo.c", line) for line, name in
                           enumerate(["main", "work", "work", "exchange", "main"])]
    for step in range(60):
        program.work(12 * MS * (step == 0 or "keep-table" not in command), 3)
        program.message(3, 0, (send, recv))
        program.work(MS, 0, 1, 2)
        program.work(15 * MS * (step == 30), 2)  # no machine is quite quiet
        row = [2 * (60000 + step) * (19 if "spread-data" in command else 64 if j == 1 else 4)
               for j in range(4)]
        program.collective("alltoallv", exchange, MS, matrix=[row] * 4)
        program.collective("allreduce", reduce, payload=8)
    return program.truth.write(folder)


def follow(page, folder, prelude="", env=None):
    """Runs the page's commands. What it shows of their output, between "...", must be there.
    Other load changes what stands out in a run, so verdicts are taken from a model of that run."""
    for number, (command, shown) in enumerate(examples(page)):
        result = run(*FRESH, "bash", "-ec", f"{prelude}\n{command}", cwd=folder, env=env)
        if verdict := re.match(r"collscope (analyze|causes) (\w+)", command):
            traced = query("analyze", folder / verdict[2])["command"]
            result = collscope(verdict[1], model_demo(traced, folder / f"model{number}"))
        printed = shape(result.stderr + result.stdout)
        for piece in re.split(r"^ *\.\.\.$", shown, flags=re.M):
            assert shape(piece) in printed, f"{command}\n{result.stdout}"


def test_the_readme(tmp_path):
    # make works on the build under test. `setup` would change the system, and `check` is this.
    prelude = f"""make() {{
        set -- "${{@/#setup/--silent}}"
        [[ " $* " != *" check"* ]] || set -- --dry-run "$@"
        command make -C {shlex.join([str(ROOT), *keeping()])} "$@"
    }}"""
    shutil.copy(BUILD / "doc/demo", tmp_path / "app")
    path = f"{tmp_path}/.local/bin:{os.environ['PATH']}"
    follow("README.md", tmp_path, prelude, {"HOME": tmp_path, "PATH": path})
    assert (tmp_path / ".local/bin/collscope").exists()
    assert query("analyze", tmp_path / "T")["operations"]["alltoallv"]["bytes"] == DEMO_BYTES


def test_the_tutorial(tmp_path):
    shutil.copy(ROOT / "doc/demo.c", tmp_path)
    follow("doc/tutorial.md", tmp_path,
           env={"PATH": f"{OPENMPI.collscope.parent}:{os.environ['PATH']}"})
    before, after = (query("show", tmp_path / name, "world:alltoallv:0")["send_bytes"]
                     for name in ("first", "third"))
    assert before == [[480000, 7680000, 480000, 480000]] * 4 and after == [[2280000] * 4] * 4


def test_the_next_run_of_the_modelled_demo_confirms_the_saving(tmp_path):
    first, second = (query("analyze", model_demo(command, tmp_path / command))
                     for command in ("demo", "demo keep-table"))
    assert (first["findings"][0]["rank"], first["late_ranks"][0]["rank"]) == (3, 0)
    assert first["findings"][0]["saving_s"] == \
        pytest.approx(first["duration_s"] - second["duration_s"], 0.02)


@pytest.mark.parametrize("page", ["commands", "settings"])
def test_the_references_are_fresh(page):
    assert (ROOT / f"doc/{page}.md").read_text() == run(BUILD / "gen/manual", page).stdout, \
        "run 'make references'"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "doc").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-")
                                  for heading in headings], f"{page.name}: {name}#{anchor}"
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in pages if f"(doc/{page.name})" not in readme] == []


def completions(*words):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                compopt() { COMPREPLY=(FILES); }; _collscope; echo "${COMPREPLY[@]}" """
    return run("bash", "-c", script, "bash", COMPLETION, "collscope", *words).stdout.split()


def test_the_man_page_and_the_completion_have_every_option_of_the_help():
    page = run("man", "--warnings=w", "-l", MAN_PAGE, env={"MANWIDTH": 200, "LC_ALL": "C.UTF-8"})
    assert not page.stderr
    assert completions("") == [*commands(), "--help", "--version"]
    for command in commands():
        options = re.findall(r"^  (?:-\w, |    )(--[\w-]+)", collscope(command, "-h").stdout, re.M)
        section = re.search(rf"^   {command}\n(.*?)^ {{0,3}}\w", page.stdout, re.M | re.S)[1]
        assert set(options) <= set(re.findall(r"--[\w-]+", section))
        assert completions(command, "--") == options


@pytest.mark.parametrize("words, offered", [
    (["an"], ["analyze"]),
    (["help", "mer"], ["merge"]),
    (["analyze", ""], ["FILES"]),
    (["plot", "T", "--format", "p"], ["png", "pdf"]),
    (["plot", "T", "--format", "=", "s"], ["svg"]),
    (["plot", "T", "--format", "="], ["png", "svg", "pdf"]),
    (["plot", "T", "-o", ""], ["FILES"]),
    (["calls", "T", "--limit", ""], []),
    (["run", "-o", "T", "--stack", "=", "4", "--p"], ["--p2p"]),
    (["run", "-o", "T", "./app", "--p"], ["FILES"]),
    (["nothing", "--"], []),
])
def test_completion(words, offered):
    assert completions(*words) == offered
