"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from speaking import WRONG
from support import ROOT
from voices import write_examples

from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.simulators.lava.install import INSTALL_LAVA

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def name_of(page):
    return page.stem


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh") or blocks(p, "python")], ids=name_of
)
def test_the_examples_run(page, spikevox, checkpoint, tmp_path):
    shutil.copy(BUNDLED / "sentences.txt", tmp_path)
    shutil.copy(checkpoint, tmp_path / "checkpoint.pth")
    (tmp_path / "ids.txt").write_text("1 2 3")
    shutil.copy(WRONG, tmp_path / "recording.ogg")
    (tmp_path / "recordings.jsonl").write_text('{"audio": "recording.ogg"}')
    write_examples(tmp_path, page.stem)
    for text in blocks(page, "toml"):
        (tmp_path / text.split()[1]).write_text(text)  # its first line is "# name"
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)
        if "spikevox" in words:
            assert spikevox(*words[words.index("spikevox") + 1 :])
    for program in blocks(page, "python"):
        assert subprocess.check_output([sys.executable, "-c", program], timeout=120)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            # GitHub drops a heading's punctuation.
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("page", ["README.md", "docs/lava.md", "docs/ci.md"])
def test_the_manual_gives_the_tested_command_for_lava(page):
    assert INSTALL_LAVA in (ROOT / page).read_text(encoding="utf-8")
