from studio.models import first_load

BEST = "first_load_check = true\nrank = { speak = { cpu = 99, gpu = 99 } }\n"


def test_auto_passes_over_a_model_that_says_the_wrong_words(studio, scripted_studio):
    local = scripted_studio(BEST)
    local.models.first_load.forget(local.models.card("scripted"))
    choice = local.models.choose("speak")
    assert choice.card.id == "kokoro"
    (notice,) = choice.notices
    assert "Scripted failed its first-load check" in notice and "Using Kokoro" in notice
    local.workers.close()
    assert local.models.choose("speak") == choice
    named = local.models.choose("speak", "scripted")
    assert named.card.id == "scripted" and "first-load check" in named.notices[0]


def test_the_right_words_pass_unless_they_come_too_slowly(studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"first_load_check": True})
    clock = iter([0, 0.1, 0, 600])
    monkeypatch.setattr(first_load, "perf_counter", lambda: next(clock))
    for slow in (False, True):
        fault = studio.models.first_load.fault(card)
        studio.models.first_load.forget(card)
        assert "slower than real time" in fault if slow else fault is None
