"""Profiles and memory reports."""

import html.parser
import json
import shutil

import pytest


class Tags(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_a_profile_has_the_faults_of_each_function(psc, ledger):
    recording = psc.read(ledger)
    profile = recording.profile()
    top = profile.to_pandas()
    assert top.function[:2].tolist() == ["deposit", "audit"] and top.self_samples[:2].tolist() == [300, 100]
    assert top.self_share[0] == 300 / recording.sample_count
    assert "deposit" in str(profile)
    by_thread = recording.profile(["thread"]).to_pandas()
    assert by_thread.thread_id.tolist() == [recording.to_pandas().thread_id[0]]
    with pytest.raises(ValueError, match="samples, period, latency"):
        recording.profile(weight="time")


def test_a_memory_report_has_the_faults_of_each_member(psc, ledger, perfscope):
    report = psc.read(ledger).memory()
    members = report.to_pandas().query("type == 'account'").set_index("member")
    assert members.samples.to_dict() == {"balance": 300, "history": 0, "audits": 100, "notes": 0}
    assert members.offset["audits"] == 65536
    tool = json.loads(perfscope("memory", ledger, "--format", "json").stdout)
    assert report.to_dict()["types"] == tool["types"] and report.advice == tool["advice"]


def test_a_notebook_gets_the_page_in_a_frame_of_its_own(psc, ledger, tmp_path):
    recording = psc.read(shutil.copy(ledger, tmp_path / '"><b>.data'))
    for report, word in (recording.profile(), "deposit"), (recording.memory(), "balance"):
        (tag, attributes), = Tags(report._repr_html_()).found
        assert tag == "iframe" and "allow-same-origin" not in attributes["sandbox"]
        assert attributes["srcdoc"] == report.to_html() and word in attributes["srcdoc"]
        assert "b" not in dict(Tags(attributes["srcdoc"]).found)


def test_saving_takes_the_format_of_the_extension_and_destroys_nothing(psc, ledger, tmp_path):
    recording = psc.read(ledger)
    recording.profile().save(tmp_path / "stacks.folded")
    assert "deposit 300\n" in (tmp_path / "stacks.folded").read_text()
    (tmp_path / "kept.svg").write_text("old")
    with pytest.raises(psc.Error):
        recording.memory().save(tmp_path / "kept.svg")
    assert (tmp_path / "kept.svg").read_text() == "old"
