"""The check of frozen signatures fails for what would break a caller, and for nothing else."""

import pytest
from compatibility.signatures import find_broken


def current(a, b=1, *, c=2):
    pass


def variadic(a=1, *rest):
    pass


@pytest.mark.parametrize(
    ("frozen", "is_kept"),
    [
        ("current(a, b=1, *, c=2)", True),
        ("current(a)", True),
        ("current(a, b, *, c)", True),
        ("current(a, *, b=1)", True),
        ("absent(a)", False),
        ("current()", False),
        ("current(x)", False),
        ("current(b, a)", False),
        ("current(a=0)", False),
        ("current(a, b=0)", False),
        ("current(a, b=1, c=2)", False),
        ("current(a, *, d=3)", False),
        ("current(a, **options)", False),
        ("variadic(*rest)", False),
    ],
)
def test_changes(frozen, is_kept, tmp_path):
    (tmp_path / "frozen.txt").write_text(f"[tests]\n{__name__}.{frozen}\n")
    assert (find_broken(tmp_path / "frozen.txt", "tests") == []) == is_kept
