"""One stream's device state, and its decoding step as a CUDA graph."""

import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.voxtral.network import Network, StreamState
from studio.engines.voxtral.tekken import Tekken
from studio.runtime.graphs import Graphed
from studio.runtime.sampler import SamplerState


class Stepper:
    """Every step is the same computation, so chunking cannot change a token even by rounding."""

    def __init__(self, network: Network, tekken: Tekken, n_steps: int | None = None) -> None:
        self._network, self._tekken = network, tekken
        device = network.runtime.device
        self.state = network.new_state(n_steps)
        self._window = torch.zeros(network.framing.window, device=device)
        self._token = torch.zeros(1, dtype=torch.int64, device=device)
        self._draws = SamplerState.empty(1, len(network.embeddings), device)
        self._graph = Graphed(network.runtime, self._step)

    def lead_in(self, delay: int) -> StreamState:
        """Decode the silence that precedes every stream, and return a copy of the state.

        The lead-in's last step looks ahead into the real audio, so the stream runs that one.
        """
        n_steps = self._tekken.lead_in - 1
        self._network.reset(self.state, delay)
        self._window.zero_()
        for token in [self._tekken.bos] + [self._tekken.pad] * (n_steps - 1):
            self._token.fill_(token)
            self._graph()
        kept = self._network.new_state(n_steps)
        kept.copy_(self.state)
        return kept

    def logits(self, window: Samples, token: int) -> Tensor:
        """Run one step. The result is valid until the next step of any stream."""
        self._window.copy_(torch.tensor(window))
        self._token.fill_(token)
        return self._graph()

    def choose(self, window: Samples, token: int) -> int:
        """Run one step, and return the greedy token."""
        self.logits(window, token)
        return int(self._token)

    def _step(self) -> Tensor:
        logits = self._network.step(self._window, self._token, self.state)
        self._token.copy_(self._network.runtime.sample(logits, self._draws))
        return logits
