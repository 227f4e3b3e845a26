import ast
from collections import Counter
from pathlib import Path

import simlib


def test_a_class_name_has_one_meaning():
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(simlib.__file__).parent.rglob("*.py"))
    names = Counter(node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert names["Scenario"] == 1
    assert [name for name, count in names.items() if count > 1] == []
