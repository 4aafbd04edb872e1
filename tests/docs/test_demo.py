"""The demo, where it is hardest: without perf_event_open."""


def test_the_demo_goes_from_a_profile_to_a_verdict(forbidden, source, build):
    shown = forbidden(source / "examples/demo", build).stdout
    profile, verdict = shown.split("$ perfscope compare")
    assert ".position" in profile and "Advice: reorder particle" in profile
    assert "verdict" in verdict and "cpu-time" in verdict
