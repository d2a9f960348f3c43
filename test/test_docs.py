"""The manual's Python runs, its links lead somewhere, and its reference is the nodes' own.

`python test/test_docs.py` rewrites the tables of docs/parameters.md.
"""

import re
from pathlib import Path

import pytest

from apir_shield_ros.config import apir_parameters as apir
from apir_shield_ros.config import shield
from apir_shield_ros.config.schema import NODE_PARAMETERS, reference_table

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "parameters.md"
TABLES = {
    "general": apir.GENERAL_PARAMETERS,
    "joint": apir.JOINT_PARAMETERS,
    "input": apir.INPUT_PARAMETERS,
    "output": apir.OUTPUT_PARAMETERS,
    "shield": [p for p in shield.PARAMETERS if p not in NODE_PARAMETERS],
    "node": NODE_PARAMETERS,
}
EXTRAS = {"torch", "gymnasium", "rosbags", "mujoco", "onnx", "onnxruntime", "stable_baselines3"}


def snippets(page):
    return re.findall(r"(?<!<!-- no-run -->\n)^```python\n(.*?)^```", page.read_text(), re.M | re.S)


def current_reference():
    return re.sub(
        r"(<!-- (\w+) table -->\n)(\|.*\n)*",
        lambda match: f"{match[1]}{reference_table(TABLES[match[2]])}\n",
        REFERENCE.read_text(),
    )


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda p: p.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(ROOT / "config")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for snippet in snippets(page):
        try:
            exec(compile(snippet, page.name, "exec"), namespace)
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            pytest.skip(f"{error.name} is not installed")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text() == current_reference()
    assert all(f"<!-- {name} table -->" in REFERENCE.read_text() for name in TABLES)


if __name__ == "__main__":
    REFERENCE.write_text(current_reference())
