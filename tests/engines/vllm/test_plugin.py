"""The plugin, found by vLLM's own loader, on vLLM-Omni's own MiMo modules."""

import pytest
import torch

from studio.engines.protocols.server_spec import PLUGIN_FOLDER

pytestmark = pytest.mark.skipif(
    bool(torch.version.cuda or torch.version.hip), reason="needs a build of torch without CUDA"
)
UNMENDED = {
    "stopped": ["mimo_audio", "mimo_audio_llm", "mimo_audio_code2wav"],
    "tokens_device": "cpu",
    "environ": {},
}


def test_without_it_all_three_modules_fail(referee):
    assert referee("mimo", None, "xpu") == UNMENDED


def test_with_it_they_go_on_and_follow_their_tensors(referee):
    assert referee("mimo", PLUGIN_FOLDER, "xpu") == {
        "stopped": [],
        "tokens_device": "meta",
        "environ": {"MIMO_AUDIO_TOKENIZER_DEVICE": "xpu", "MIMO_AUDIO_TOKENIZER_CUDA_GRAPH": "0"},
    }


@pytest.mark.parametrize("device", ["cuda", "rocm"])
def test_it_changes_nothing_where_torch_cuda_works(referee, device):
    assert referee("mimo", PLUGIN_FOLDER, device) == UNMENDED
