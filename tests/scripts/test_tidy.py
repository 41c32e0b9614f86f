import shutil

import pytest

from harness.tidy import Unit, files_read, fingerprint


def key(root, *flags):
    unit = Unit(root / "main.cc", "g++", (f"-I{root}", *flags))
    return fingerprint(unit, files_read(unit), {root: "ROOT"})


@pytest.fixture
def root(tmp_path):
    if not shutil.which("clang++-22"):
        pytest.skip("needs the pinned toolchain; run scripts/test")
    root = tmp_path / "checkout"
    root.mkdir()
    (root / "main.cc").write_text('#include <vector>\n#include "outer.h"\n')
    (root / "outer.h").write_text('#include "inner.h"\n')
    (root / "inner.h").write_text("int f();\n")
    return root


def test_a_pass_is_forgotten_when_a_nested_header_or_a_flag_changes(root):
    before = key(root)
    assert key(root, "-DNDEBUG") != before
    (root / "inner.h").write_text("int f();  // NOLINT\n")
    assert key(root) != before


def test_a_pass_holds_in_another_clone_and_past_unrelated_changes(root):
    clone = shutil.copytree(root, root.with_name("clone"))
    (clone / "unused.h").write_text("int g();\n")
    assert key(clone) == key(root)
