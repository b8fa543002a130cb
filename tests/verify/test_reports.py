import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from tests.verify.conftest import ROOT, case, tensor

NAME = "<script>alert(1)</script>\"'&amp;[bold]\x1b[2J\x00\ud800]]>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def reports(command, tmp_path):
    def run(*words):
        paths = {kind: tmp_path / "new" / kind for kind in ("junit", "json", "html")}
        status, output = command(*words, *(f"--{kind}={path}" for kind, path in paths.items()))
        junit, as_json, html = (path.read_text("utf-8") for path in paths.values())
        return (
            status,
            output,
            ElementTree.fromstring(junit),
            json.loads(as_json, parse_constant=pytest.fail),
            Page(html),
        )

    return run


def test_names_stay_text(reports, case_file, shift):
    path = case_file(
        case("", tensor("x", values=["nan"]), id=NAME),
        case("", tensor("x", values=[1, 2]), id=1),
        case("", tensor("x"), tensor(NAME), id=NAME + "2"),
    )
    status, output, junit, as_json, page = reports(
        path, "--op", shift(name=NAME, value="np.fmin(x.get_value(each), 9) + shift")
    )
    shown = "<script>alert(1)</script>\"'&amp;[bold]\\x1b[2J\\x00\\ud800]]>"
    assert status == 1
    assert shown in output
    assert "\x1b" not in output
    assert shown in page.text
    assert "script" not in page.tags
    assert [each.get("name") for each in junit.iter("testcase")] == [shown, "1", shown + "2"]
    assert [[child.tag for child in each] for each in junit.iter("testcase")] == [["failure"], [], ["skipped"]]
    assert [junit.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert (as_json["passed"], as_json["counts"]) == (False, {"passed": 1, "failed": 1, "skipped": 1})
    assert as_json["suites"][0]["failures"][0]["smallest"]["measures"][0]["max_ulp"] == "inf"


def test_the_page_is_whole(reports):
    status, _, _, _, page = reports(ROOT / "examples/kernels/sigmoid.py", "--shape=4096", "--ulp=0.6")
    assert status == 1
    assert not page.attributes & {"src", "href"}
    assert {"svg", "circle", "rect", "table", "details"} <= page.tags
    for words in ("a rounding error", "core 0 MTE2", "first input", "uncann test", "estimated"):
        assert words in page.text
