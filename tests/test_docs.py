"""The manual's examples run, and its tables match the code."""

import re
import shlex
from contextlib import chdir
from io import BytesIO
from pathlib import Path

import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim import limits
from causalsim.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def read_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", Path(ROOT, page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def example_files(tmp_path):
    with chdir(tmp_path):
        data = cs.block_model(1, 3).sample(100)
        data.assign(income=data.A1.abs()).to_csv("mine.csv", index=False)
        Path("study.json").write_text(read_code_blocks("docs/tuning.md", "json")[0])
        yield


@pytest.mark.parametrize(
    "page", [page for page in PAGES if read_code_blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, example_files):
    variables = {}
    for block in read_code_blocks(page, "python"):
        exec(block, variables)
    assert variables["cs"] is cs


def test_command_examples(example_files):
    for line in "".join(read_code_blocks("docs/command-line.md", "sh")).splitlines():
        result = CliRunner().invoke(main, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output
    assert len(Path("results.csv").read_text().splitlines()) == 21


def test_the_example_lesson():
    lesson = cs.Lesson.load(BytesIO(read_code_blocks("docs/teaching.md", "toml")[0].encode()))
    assert "from 1 to 0.5" in lesson.explain(lesson.results())


def test_every_limit_is_stated():
    rows = re.findall(r"\| ([\d,]+) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text("utf-8"))
    assert {name: int(value.replace(",", "")) for value, name in rows} == {
        name: value for name, value in vars(limits).items() if name.isupper()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
