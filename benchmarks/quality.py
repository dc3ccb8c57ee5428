"""Speech quality by Distill-MOS, a predicted mean opinion score from 1 to 5."""

import sys
from collections.abc import Iterable
from functools import cache
from statistics import mean
from types import ModuleType
from typing import Any

from studio.audio.clip import Audio
from studio.audio.resample import resample
from tests.environments import quality_judge

_RATE = 16000


def distill_mos(takes: Iterable[Audio]) -> float:
    """The mean over the takes. The first call installs the judge."""
    import torch

    with torch.inference_mode():
        clips = (torch.tensor(resample(take, _RATE).samples)[None] for take in takes)
        return mean(float(_model()(clip)) for clip in clips)


@cache
def _model() -> Any:
    quality_judge.main()
    sys.path.append(str(quality_judge.TARGET))
    # The package imports torchaudio, but only its command line uses it.
    absent = ModuleType("torchaudio")
    sys.modules.setdefault("torchaudio", absent)
    import distillmos

    if sys.modules["torchaudio"] is absent:
        del sys.modules["torchaudio"]
    return distillmos.ConvTransformerSQAModel().eval()
