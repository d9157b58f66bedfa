"""What `lint-imports` cannot see."""

import ast
from collections import Counter
from pathlib import Path

import guardrail

SOURCES = {path: path.read_text(encoding="utf-8") for path in Path(guardrail.__file__).parent.rglob("*.py")}


def test_no_two_classes_share_a_name():
    classes = [node for text in SOURCES.values() for node in ast.parse(text).body if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(node.name for node in classes).items() if count > 1] == []
