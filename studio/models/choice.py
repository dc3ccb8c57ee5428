"""Selecting the model for a job, by name or by `auto`'s ranking."""

from dataclasses import replace
from itertools import filterfalse, takewhile

from studio.catalog.cards import Card, Job, Rank
from studio.context import Context, Notice
from studio.errors import BadInput, Cancelled, ModelUnavailable, StudioError
from studio.hardware.machine import Machine
from studio.models.checks import Checks
from studio.models.fitting import Fit, suits_cpu
from studio.models.installed import Installed, size_text
from studio.models.memory import Memory
from studio.models.selection import NO_NEEDS, OR_BETTER, Needs, Selection
from studio.models.verdicts import Verdicts

_VERBS: dict[Job, str] = {
    "speak": "speak in stock voices",
    "clone": "clone a voice",
    "design": "design a voice",
    "transcribe": "transcribe files",
    "live": "caption live audio",
    "diarise": "tell speakers apart",
    "chat": "chat",
    "understand": "answer questions about audio",
    "converse": "hold a spoken conversation",
}


class Chooser:
    def __init__(
        self,
        installed: Installed,
        machine: Machine,
        checks: Checks,
        verdicts: Verdicts,
        memory: Memory,
    ) -> None:
        self._installed, self._machine = installed, machine
        self._checks, self._verdicts = checks, verdicts
        self._memory = memory
        self._told: set[str] = set()

    def ranked(self, job: Job, needs: Needs = NO_NEEDS) -> list[Card]:
        """The models that suit this machine for a job, best first, downloaded or not."""
        return self._ranked(job, self._capable(job, needs), downloaded=False)

    def candidates(self, job: Job, needs: Needs = NO_NEEDS) -> list[Card]:
        """The models that `auto` tries, in order."""
        # A slow model comes last, except for cloning offline, where similarity is worth the wait.
        wants_speed = needs.real_time or job != "clone"

        def drawbacks(card: Card) -> tuple[bool, bool]:
            return wants_speed and self.is_slow(card), needs.word_times and not card.word_times

        return sorted(self._ranked(job, self._usable(job, needs)), key=drawbacks)

    def ready(self, job: Job) -> list[Card]:
        """Downloaded models for a job: those that `auto` would take, best first, then the rest."""
        cards = list(filter(self._installed.is_ready, self._installed.all(job)))
        ranked = self._ranked(job, cards)
        return ranked + [card for card in cards if card not in ranked]

    def has_failed(self, card: Card) -> bool:
        return card.first_load_check and bool(self._verdicts.known(card, "first-load"))

    def is_slow(self, card: Card) -> bool:
        """Whether it passed its first-load check although it was slower than real time."""
        rtf = self._verdicts.rtf(card) if card.slow_on_cpu else None
        return rtf is not None and rtf > 1 and not self.has_failed(card)

    def select(self, job: Job, needs: Needs, model: str) -> Selection:
        if model.endswith(OR_BETTER):
            return self._at_least(job, needs, model.removesuffix(OR_BETTER))
        if model not in ("auto", ""):
            card = self._installed.card(model)
            if lack := needs.unmet_by(card) if job in card.jobs else f"cannot {_VERBS[job]}":
                others = ", ".join(other.id for other in self._capable(job, needs))
                raise BadInput(f"{card.name} {lack}. Choose one of: {others}.")
            return Selection(job, needs, card)
        # With no candidate, select the model that is missing, so that `prepare` can name it.
        cards = sorted(self.candidates(job, needs), key=self.has_failed)
        if cards := cards or self._downloaded(job, needs) or self.ranked(job, needs):
            return Selection(job, needs, cards[0], automatic=True)
        choices = ", ".join(card.id for card in self._capable(job, needs))
        raise ModelUnavailable(
            f"No model suits this machine to {_VERBS[job]}. Name one: {choices}."
        )

    def _at_least(self, job: Job, needs: Needs, model: str) -> Selection:
        """A recogniser, or a more accurate one if `auto` could take it."""
        least = self.select(job, needs, model).card

        def accuracy(card: Card) -> int:
            # Speed does not limit the ranking for files on a GPU.
            return card.rank.get("transcribe", Rank()).gpu

        usable = filterfalse(self.has_failed, self.candidates(job, needs))
        best = next((card for card in usable if accuracy(card) > accuracy(least)), least)
        if best.companion and self._installed.is_ready(least):
            engine = self._installed.card(best.companion).engine
            best = (
                best.model_copy(update={"companion": least.id}) if engine == least.engine else best
            )
        return Selection(job, needs, best)

    def prepare(self, selection: Selection, context: Context) -> Selection:
        if selection.automatic:
            return self._prepare_best(selection, context)
        self._installed.require(card := selection.card, context)
        moved = self._checks.choose_device(card, "main", context)
        context.notify(*filter(None, [moved, self._checks.fault(card, context)]))
        return selection

    def _prepare_best(self, selection: Selection, context: Context) -> Selection:
        """Try the candidates in order, until one passes its checks."""
        job, needs = selection.job, selection.needs
        moves: list[Notice] = []
        faults: dict[str, Notice] = {}

        def best() -> Card | None:
            return next((c for c in self.candidates(job, needs) if c.id not in faults), None)

        while card := best():
            was_slow = self.is_slow(card)
            try:
                self._installed.require(card, context)
                move = self._checks.choose_device(card, "main", context)
                if move and move not in moves:
                    # Its rank on the CPU is different, so choose again.
                    moves.append(move)
                    continue
                fault = self._checks.fault(card, context)
            except Cancelled:
                raise
            except StudioError as error:
                fault = Notice.of_error(error)
            if self.is_slow(card) and not was_slow:
                # The check has just found it slow, which changes its place in the order.
                continue
            if not fault:
                passed_over = (*faults.values(), *self._too_slow(job, needs, card))
                context.notify(*moves)
                for why in (*passed_over, *self._no_room(job, needs)):
                    message = f"{why.message} Using {card.name} instead."
                    context.notify(Notice("model_fallback", message, why.action))
                return replace(selection, card=card)
            faults[card.id] = fault
        if reasons := [*moves, *faults.values()]:
            raise ModelUnavailable(" ".join(why.message for why in reasons), reasons[-1].action)
        if ready := self._downloaded(job, needs):
            raise ModelUnavailable(
                f"{self._too_large(ready[0])} Close other programs that use the GPU, or download "
                "a smaller model on the System tab."
            )
        raise self._installed.not_downloaded(selection.card)

    def _too_slow(self, job: Job, needs: Needs, card: Card) -> list[Notice]:
        """Why a better model that works was passed over."""
        why = "is slower than real time here, so it is not chosen automatically."
        better = takewhile(lambda other: other != card, self._ranked(job, self._usable(job, needs)))
        return [Notice("model_slow", f"{slow.name} {why}") for slow in filter(self.is_slow, better)]

    def _capable(self, job: Job, needs: Needs) -> list[Card]:
        return list(filter(needs.met_by, self._installed.all(job)))

    def _usable(self, job: Job, needs: Needs) -> list[Card]:
        return list(filter(self._installed.is_usable, self._capable(job, needs)))

    def _downloaded(self, job: Job, needs: Needs) -> list[Card]:
        """Best first, whether or not they fit in the GPU's memory."""
        return self._by_rank(job, list(filter(self._installed.is_ready, self._capable(job, needs))))

    def _no_room(self, job: Job, needs: Needs) -> list[Notice]:
        """A notice, given once, if a better model is downloaded but does not fit on the GPU."""
        best = self._by_rank(job, self._usable(job, needs))
        if best[0] in self.candidates(job, needs) or best[0].id in self._told:
            return []
        self._told.add(best[0].id)
        return [Notice("model_too_large", self._too_large(best[0]))]

    def _too_large(self, card: Card) -> str:
        need, budget = size_text(self._memory.need_mb(card)), size_text(self._memory.budget_mb)
        return (
            f"{card.name} needs {need} of the GPU, of which {budget} is free "
            "for speaking, listening and chat together."
        )

    def _ranked(self, job: Job, cards: list[Card], downloaded: bool = True) -> list[Card]:
        ranked = self._by_rank(job, cards)
        # Default and CPU-only models run anywhere, so the hardware need not be probed.
        if all(card.default or not (card.accelerated or card.served) for card in ranked):
            return ranked
        if self._machine.plan.gpu is None:
            return ranked
        memory = self._memory
        planned = memory.in_use(afresh=True) if downloaded else memory.fit(self._installed.all())
        if (chosen := planned.chosen.get(job)) and chosen.card in ranked:
            at = ranked.index(chosen.card)
            # Those that failed their check stay, so that `prepare` can say so.
            failed = list(filter(self.has_failed, ranked[:at]))
            lesser = [card for card in ranked[at + 1 :] if self._has_room(card, planned)]
            return [*failed, chosen.card, *lesser]
        # If none fits beside the other jobs' models, take one that fits once they are unloaded.
        fitting = [card for card in ranked if self._has_room(card, planned)]
        return fitting or [card for card in ranked if memory.need_mb(card) <= planned.budget_mb]

    def _has_room(self, card: Card, planned: Fit) -> bool:
        if suits_cpu(card) or not (card.accelerated or card.served):
            return True
        return self._memory.need_mb(card) <= planned.room_mb(card)

    def _by_rank(self, job: Job, cards: list[Card]) -> list[Card]:
        def best_first(on_gpu: bool) -> list[Card]:
            def rank(card: Card) -> int:
                stays = on_gpu and not self._verdicts.known(card, "gpu")
                return card.rank[job].gpu if stays else card.rank[job].cpu

            return sorted(filter(rank, cards), key=rank, reverse=True)

        cards = [card for card in cards if job in card.rank]
        on_cpu, on_gpu = best_first(False), best_first(True)
        # Probing costs seconds, so it is left out where it could not change the answer.
        return on_cpu if on_cpu == on_gpu or self._machine.plan.gpu is None else on_gpu
