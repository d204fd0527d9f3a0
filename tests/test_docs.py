import re
from pathlib import Path

from napari_vib import Study
from napari_vib.protocol import STEPS

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {})
    assert (tmp_path / "study" / "results" / "report.html").exists()


def test_the_documented_study_file_opens_and_shows_the_defaults(tmp_path):
    (tmp_path / "study.toml").write_text(blocks("formats.md", "toml")[0], "utf-8")
    study = Study.open(tmp_path)
    assert study.steps == {step.name: step.form().model_dump() for step in STEPS}
