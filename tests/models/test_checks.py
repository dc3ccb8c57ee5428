from studio.models import trial

BEST = "first_load_check = true\nrank = { speak = { cpu = 99, gpu = 99 } }\n"


def test_auto_passes_over_a_model_that_says_the_wrong_words(studio, scripted_studio):
    local = scripted_studio(BEST)
    local.launcher.verdicts.forget(local.models.card("scripted"))
    choice = local.chooser.choose("speak")
    assert choice.card.id == "kokoro"
    (notice,) = choice.notices
    assert "Scripted failed its first-load check" in notice and "Using Kokoro" in notice
    local.workers.close()
    assert local.chooser.choose("speak") == choice
    named = local.chooser.choose("speak", "scripted")
    assert named.card.id == "scripted" and "first-load check" in named.notices[0]


def test_the_right_words_pass_unless_they_come_too_slowly(studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"first_load_check": True})
    clock = iter([0, 0.1, 0, 600])
    monkeypatch.setattr(trial, "perf_counter", lambda: next(clock))
    for slow in (False, True):
        fault = studio.checks.fault(card)
        studio.launcher.verdicts.forget(card)
        assert "slower than real time" in fault if slow else fault == ""
