from io import BytesIO

import pytest

import causalsim as cs

FILE = """/knowledge
addtemporal

0-  age
1*  mass pulse
2  bp

forbiddirect
mass bp

requiredirect
age mass
"""
EXPECTED = cs.Knowledge(
    [["age"], ["mass", "pulse"], ["bp"]],
    [("mass", "bp"), ("mass", "pulse"), ("pulse", "mass"), ("age", "bp")],
    [("age", "mass")],
)


def read_knowledge_text(text, encoding="utf-8"):
    return cs.read_knowledge(BytesIO(text.encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        FILE,
        FILE.replace("\n", "\r\n").replace(" ", "\t"),
        FILE.replace("2 ", "3 ").replace("1*", "2*").replace("0-", "1-"),
        "// a note\n" + FILE.replace("mass pulse", '"mass", pulse // a note'),
        FILE.replace("forbiddirect\nmass bp", "forbiddengroup\nmass age\nbp"),
    ],
)
def test_knowledge_file_variants(text, encoding):
    assert read_knowledge_text(text, encoding) == EXPECTED


def test_comma_variant_allows_spaces_in_names():
    text = '/knowledge comma\naddtemporal\n0 age , "mass, kg"\n1 heart rate // note\nrequiredirect\n5 km time, age'
    expected = cs.Knowledge([["age", "mass, kg"], ["heart rate"]], required=[("5 km time", "age")])
    assert read_knowledge_text(text) == expected


def test_each_tier_structure_is_an_independent_order():
    text = "/knowledge\naddtemporal\n0 a\n1 b\ntierstructure Site 1\n0* c d\n1 e\ntierstructure\n0 f\n1 a"
    forbidden = [("c", "d"), ("d", "c"), ("e", "c"), ("e", "d"), ("a", "f")]
    assert read_knowledge_text(text) == cs.Knowledge([["a"], ["b"]], forbidden)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("", 1),
        ("a,b\n1,2", 1),
        ("/knowledge\na b", 2),
        (FILE.replace("2 ", "x "), 6),
        (FILE + "a b c", 13),
        (FILE.replace("mass pulse", '"body mass pulse'), 5),
    ],
)
def test_syntax_error_reports_its_line(text, line):
    with pytest.raises(cs.CausalSimError) as caught:
        read_knowledge_text(text)
    assert caught.value.line == line


@pytest.mark.parametrize("body", ["1* " + " ".join(f"x{index}" for index in range(4000)), " " * 2_000_000], ids=len)
def test_oversized_file_is_rejected(body):
    with pytest.raises(cs.CausalSimError, match="Too many"):
        read_knowledge_text("/knowledge\naddtemporal\n" + body)
