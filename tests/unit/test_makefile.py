import re
from pathlib import Path

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()


def recipes_for(target):
    """Its own, and those of all that it needs."""
    rule = re.search(rf"^{re.escape(target)}:([^#\n]*).*((?:\n\t.*)*)", MAKEFILE, re.MULTILINE)
    return "".join([*map(recipes_for, rule[1].split()), rule[2]]) if rule else ""


def test_make_test_gets_the_programs_that_the_tests_start():
    required = " ".join(re.findall("scripts/require (.*)", recipes_for("test"))).split()
    assert {"postgresql", "pgbouncer", "chromium"} <= set(required)
