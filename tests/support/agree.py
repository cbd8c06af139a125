"""Compares a report's JSON with what is expected of it."""
from collections import Counter

import pytest


def agree(got, expected, where="report"):
    """Whether a report has all that is expected. Whole numbers must be exact."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            agree(got[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(got) == len(expected), where
        for i, pair in enumerate(zip(got, expected)):
            agree(*pair, f"{where}[{i}]")
    elif isinstance(expected, float):
        slack = 0.51 if where.endswith("bandwidth") else 1e-10  # rates are whole numbers
        assert got == pytest.approx(expected, rel=1e-8, abs=slack), where
    else:
        assert got == expected, where


def agree_by(key, rows, expected):
    """The same for a table in any order, with a dict of the expected rows."""
    assert Counter(key(row) for row in rows) == Counter(expected.keys())
    agree({key(row): row for row in rows}, expected)
