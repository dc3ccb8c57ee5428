import pytest

from studio.errors import Cancelled, ModelUnavailable
from tests.support import wait_until


def test_a_model_is_loaded_ahead_and_unloaded(scripted_studio):
    studio = scripted_studio()
    card = studio.models.card("scripted")
    studio.models.load(card).wait()
    assert studio.models.info(card).state == "loaded"
    studio.models.unload(card)
    assert studio.models.info(card).state == "downloaded" and not studio.models.workers()


def test_a_failed_load_keeps_its_reason_until_the_next_one(scripted_studio):
    studio = scripted_studio("options = { broken = true }")
    card = studio.models.card("scripted")
    with pytest.raises(ModelUnavailable):
        studio.models.load(card).wait()
    assert "bad weights" in str(studio.models.load_error(card))
    studio.models.unload(card)
    assert not studio.models.load_error(card)


def test_a_load_shows_its_own_status_and_can_be_given_up(scripted_studio):
    studio = scripted_studio('options = { status = "Reading", wait_for = "no such file" }')
    job = studio.models.load(card := studio.models.card("scripted"))
    assert studio.models.info(card).state == "loading"
    wait_until(lambda: studio.models.info(card).detail == "Reading")
    studio.models.unload(card)
    with pytest.raises(Cancelled):
        job.wait()
    assert not studio.models.workers() and not studio.models.load_error(card)
