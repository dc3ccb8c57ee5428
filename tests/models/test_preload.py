import pytest

from studio.errors import Cancelled, ModelUnavailable
from tests.support import wait_until


def test_a_model_is_loaded_ahead_and_unloaded(scripted_studio):
    studio = scripted_studio()
    card = studio.models.card("scripted")
    studio.preloader.load(card).wait()
    assert studio.inventory.info(card).state == "loaded"
    studio.preloader.unload(card)
    assert studio.inventory.info(card).state == "downloaded" and not studio.workers.status()


def test_a_failed_load_keeps_its_reason_until_the_next_one(scripted_studio):
    studio = scripted_studio("options = { broken = true }")
    card = studio.models.card("scripted")
    with pytest.raises(ModelUnavailable):
        studio.preloader.load(card).wait()
    assert "bad weights" in studio.preloader.error(card)
    studio.preloader.unload(card)
    assert not studio.preloader.error(card)


def test_a_load_shows_its_own_status_and_can_be_given_up(scripted_studio):
    studio = scripted_studio('options = { wait_for = "a file that never comes" }')
    card, log = studio.models.card("scripted"), studio.workers.log_path("scripted")
    log.parent.mkdir(exist_ok=True)
    log.write_text("Status: the last load's end\n")
    job = studio.preloader.load(card)
    assert studio.inventory.info(card).state == "loading"
    wait_until(studio.workers.status)
    assert studio.inventory.info(card).detail == ""
    with log.open("a") as file:
        file.write("Status: reading the weights\n")
    assert studio.inventory.info(card).detail == "reading the weights"
    studio.preloader.unload(card)
    with pytest.raises(Cancelled):
        job.wait()
    assert not studio.workers.status() and not studio.preloader.error(card)
