import gc
import pickle
import threading
import weakref
from copy import copy
from dataclasses import asdict

import pytest

from studio.actions import Action
from studio.context import Context, Notice
from studio.errors import BadInput, Cancelled, ModelUnavailable
from studio.jobs import Jobs

FAINT = Notice("faint", "The sound is faint.")
MISSING = Notice("missing", "It is not downloaded.", Action("download", "whisper-small"))


def test_each_notice_is_given_once_whichever_step_gives_it():
    given = []
    context = Context(on_notice=given.append)
    context.notify(FAINT)
    (step := context.child()).notify(MISSING, FAINT, MISSING)
    assert given == context.notices == [FAINT, MISSING] and step.notices == [MISSING, FAINT]


def test_a_step_fills_its_share_of_the_progress():
    context = Context()
    context.report(0.1, "Reading")
    context.child(0.5, 1.0).report(0.5)
    assert (context.fraction, context.message) == (0.75, "Reading")


def test_cancelling_goes_down_and_never_up():
    context, stopped = Context(), []
    first, deep = context.child(), context.child().child()
    first.cancel()
    assert not context.cancelled
    deep.on_cancel(lambda: stopped.append("deep"))
    deep.on_cancel(lambda: stopped.append("unregistered"))()
    gc.collect()
    context.cancel()
    deep.on_cancel(lambda: stopped.append("late"))
    assert stopped == ["deep", "late"] and context.child().cancelled
    with pytest.raises(Cancelled):
        deep.report(0.5)


def test_finished_steps_do_not_pile_up():
    context = Context()
    with context.scope() as step:
        gone = weakref.ref(step)
    del step
    assert gone() is None and not context.cancelled


def test_a_failed_job_passes_on_its_notices():
    def work(context):
        context.notify(FAINT)
        raise BadInput("It is silent.")

    with pytest.raises(BadInput):
        Jobs().start("Listening", work).wait(waiter := Context())
    assert waiter.notices == [FAINT]


def test_a_job_goes_on_when_one_who_waits_for_it_leaves():
    release, waiter = threading.Event(), Context()
    job = Jobs().start("Downloading", lambda _: release.wait(60))
    waiter.cancel()
    with pytest.raises(Cancelled):
        job.wait(waiter)
    release.set()
    assert job.wait() is True


def test_an_error_keeps_its_action_across_processes():
    error = copy(pickle.loads(pickle.dumps(ModelUnavailable(MISSING.message, MISSING.action))))
    assert (error.message, error.action) == (MISSING.message, MISSING.action)
    assert str(error) == str(MISSING) and "models pull whisper-small`" in str(error)


def test_stored_notices_come_back_even_as_plain_strings():
    assert Notice.from_stored(asdict(MISSING)) == MISSING
    assert str(Notice.from_stored(FAINT.message)) == FAINT.message
