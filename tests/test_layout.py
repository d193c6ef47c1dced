"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PACKAGE = TESTS.parent / "src" / "nextword"
MODULES = sorted(PACKAGE.rglob("*.py"))


def test_no_folder_has_more_than_15_files():
    sizes = Counter(path.parent for path in [*MODULES, *TESTS.rglob("*.py")])
    assert [folder for folder, size in sizes.items() if size > 15] == []


def test_the_tests_mirror_the_package():
    folders = {path.parent.relative_to(TESTS) for path in TESTS.rglob("test_*.py")}
    assert [folder for folder in folders if not (PACKAGE / folder).is_dir()] == []


def test_no_two_classes_have_one_name():
    own = [path for path in MODULES if path.name != "kenlm.py"]  # Its names are KenLM's.
    nodes = (node for path in own for node in ast.walk(ast.parse(path.read_bytes())))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("module", "pattern"),
    [
        ("torch_internals.py", r"torch[\w.]*\._[a-z]|_fused_adamw|_linear_pointwise|_is_avx512"),
        ("numba_internals.py", r"_load_overload|_index_key|\._cache\b|FunctionCache"),
        ("sacrebleu_internals.py", r"_extract_corpus_statistics|_aggregate_and_compute"),
    ],
)
def test_private_interfaces_stay_in_one_module(module, pattern):
    users = [path.name for path in MODULES if re.search(pattern, path.read_text("utf-8"))]
    assert users == [module]
