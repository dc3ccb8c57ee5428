"""Checks what the studio sends and writes against vLLM's and vLLM-Omni's own code.

It runs in a process of its own, with .cache/vllm-source first on its path, and answers each line
of JSON, `[function, arguments...]`, with one: `{"result": ...}` or `{"error": ...}`. It parses
and validates only. It starts no server, and opening a network connection is an error.
"""

import asyncio
import base64
import dataclasses
import functools
import importlib.abc
import importlib.machinery
import inspect
import io
import json
import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

# Imported along the way, large or unloadable beside CPU torch, and used by nothing checked here.
ABSENT = {
    "compressed_tensors",
    "cv2",
    "diffusers",
    "ijson",
    "llguidance",
    "model_hosting_container_standards",
    "prometheus_fastapi_instrumentator",
    "torchaudio",
    "torchvision",
    "watchfiles",
    "xgrammar",
}
MIMO = "vllm_omni.model_executor.models.mimo_audio"


class _Anything(type):
    def __getattr__(cls, name):
        return _anything(name)


def _anything(name):
    """A class that can be subclassed, called, and used as a decorator."""
    if name.startswith("__"):
        raise AttributeError(name)
    return _Anything(name, (), {"__init__": lambda *_, **__: None, "__call__": lambda _, f: f})


class _Absent(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] in ABSENT:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module):
        module.__getattr__ = _anything


def _no_network(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        raise RuntimeError(f"the referee must not use the network: {event}")


def _known(schema, body, extras=()):
    """The servers drop unknown fields without a word, so here they are errors."""
    if unknown := set(body) - set(schema.model_fields) - set(extras):
        raise ValueError(f"{schema.__name__} has no field {sorted(unknown)}")
    return schema.model_validate(body)


def _data(url):
    head, _, encoded = url.partition(",")
    assert head.startswith("data:") and head.endswith(";base64"), head
    return base64.b64decode(encoded, validate=True)


def speech(body, adapter, speakers, variant):
    """The schema, then the model's own adapter, as a server with these speakers would."""
    import soundfile
    from vllm_omni.entrypoints.openai.protocol.audio import OpenAICreateSpeechRequest
    from vllm_omni.entrypoints.openai.serving_speech import OmniOpenAIServingSpeech
    from vllm_omni.entrypoints.openai.tts_adapters import base, resolve_adapter

    request = _known(OpenAICreateSpeechRequest, body)
    server = object.__new__(OmniOpenAIServingSpeech)
    config = SimpleNamespace(hf_config=SimpleNamespace(tts_model_type=variant))
    server.engine_client = SimpleNamespace(model_config=config)
    server.uploaded_speakers, server._max_instructions_length = {}, 500
    server._adapter = resolve_adapter(adapter)(base.SpeechServingContext(server))
    server._adapter.capabilities = base.TTSCapabilities(supported_speakers=frozenset(speakers))
    server._get_tts_adapter = lambda: server._adapter
    if error := server._validate_tts_request(request):
        raise ValueError(error)
    if request.is_streaming():
        _, refusal = server._validate_speech_streaming_request(request, mode_label="Streaming")
        if refusal:
            raise ValueError(refusal.error.message)
    if request.ref_audio:
        server._finalize_fetched_ref_audio(*soundfile.read(io.BytesIO(_data(request.ref_audio))))


def speech_stream(messages):
    """The frames that vLLM-Omni's own handler sends for these messages, with a stand-in model."""
    from vllm_omni.entrypoints.openai import serving_speech_stream as module

    frames, incoming = [], iter(messages)

    async def chunks(*_, **options):
        yield (b"\0\0", 24000) if options.get("include_sample_rate") else b"\0\0"

    socket = SimpleNamespace(accept=mock.AsyncMock(), close=mock.AsyncMock())
    socket.receive_text = mock.AsyncMock(side_effect=lambda: json.dumps(next(incoming)))
    socket.send_json = mock.AsyncMock(side_effect=frames.append)
    socket.send_bytes = mock.AsyncMock(side_effect=lambda _: frames.append({"type": "bytes"}))
    service = SimpleNamespace(
        forced_aligner_enabled=True,
        _generate_audio_bytes=mock.AsyncMock(return_value=(b"\0\0", "")),
        _prepare_speech_generation=mock.AsyncMock(return_value=("id", None, None)),
        _generate_pcm_chunks=chunks,
    )
    schema = module.StreamingSpeechSessionConfig
    _known(schema, messages[0], ["type"])
    asyncio.run(module.OmniStreamingSpeechHandler(service).handle_session(socket))
    return frames, schema().model_dump()


def chat(body, omni):
    """Returns the conversation as the server hands it to a chat template."""
    from vllm.entrypoints import chat_utils
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm_omni.entrypoints.openai.serving_chat import OmniOpenAIServingChat as Serving

    # vLLM-Omni keeps vLLM's schema, and reads its own fields from among the extras.
    extras = [name for name in body if omni and f'getattr(request, "{name}"' in _source(Serving)]
    request = _known(ChatCompletionRequest, body, extras)
    request.to_sampling_params(request.max_tokens, {})
    if omni:
        transport = {"model", "messages", "stream", "stream_options", "chat_template_kwargs"}
        if ignored := set(body) - transport - set(extras) - Serving._OPENAI_SAMPLING_FIELDS:
            raise ValueError(f"vLLM-Omni ignores {sorted(ignored)}")
        audio_format = object.__new__(Serving)._resolve_audio_format(request)
        if not isinstance(audio_format, str):
            raise ValueError(audio_format.error.message)
    parser = mock.Mock()
    for kind in ("audio", "image", "video"):
        getattr(parser, f"parse_{kind}").side_effect = lambda url, *_, **__: _data(url)
    read = functools.partial(
        chat_utils._parse_chat_message_content_part,
        mm_parser=parser,
        wrap_dicts=True,
        interleave_strings=False,
    )
    return [{**turn, "content": list(map(read, turn["content"]))} for turn in body["messages"]]


@functools.cache
def _source(cls):
    return Path(inspect.getfile(cls)).read_text("utf-8")


def prompt(body, template):
    from transformers.utils.chat_template_utils import render_jinja_template

    (text,), _ = render_jinja_template(
        [chat(body, omni=True)],
        chat_template=Path(template).read_text("utf-8"),
        add_generation_prompt=True,
        **body.get("chat_template_kwargs", {}),
    )
    return text


def transcription(form, route):
    from fastapi import UploadFile

    package = "vllm.entrypoints.speech_to_text"
    kind = {"transcriptions": "Transcription", "translations": "Translation"}[route]
    schema = getattr(import_module(f"{package}.{kind.lower()}.protocol"), f"{kind}Request")
    _known(schema, {**form, "file": UploadFile(io.BytesIO())})


def realtime(event):
    """Either side's event."""
    from vllm.entrypoints.speech_to_text.realtime import protocol

    schemas = [s for s in vars(protocol).values() if "type" in getattr(s, "model_fields", ())]
    (schema,) = [s for s in schemas if s.model_fields["type"].default == event["type"]]
    _known(schema, event)


def reply(schema, body):
    """A stand-in server's answer, against the class that the real one would have built."""
    module, _, name = schema.rpartition(".")
    parsed = _known(getattr(import_module(module), name), body)
    assert parsed.model_dump(exclude_unset=True, serialize_as_any=True) == body


def deploy(overlay, platform, pipeline):
    """Each stage's settings, after vLLM-Omni has merged the overlay into its bundled file."""
    from vllm_omni.config import stage_config
    from vllm_omni.config.pipeline_registry import OMNI_PIPELINES
    from vllm_omni.engine.arg_utils import OmniEngineArgs
    from vllm_omni.engine.stage_init_utils import split_devices_for_replicas
    from vllm_omni.model_executor.models.qwen3_omni.pipeline import QWEN3_OMNI_PIPELINE
    from vllm_omni.platforms import current_omni_platform

    # The loader takes misspelt keys, which would only fail once the engine is built.
    arguments = {field.name for field in dataclasses.fields(OmniEngineArgs)}
    deploy_keys = {"devices", "num_replicas", "default_sampling_params"}
    for stage in json.loads(overlay)["platforms"][platform]["stages"]:
        if unknown := set(stage) - arguments - deploy_keys:
            raise ValueError(f"the engine has no argument {sorted(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "deploy.yaml")).write_text(overlay, "utf-8")
        config = stage_config.load_deploy_config(path)
    # Qwen3-Omni's entry is a function of the checkpoint's configuration.
    pipelines = {**OMNI_PIPELINES, "qwen3_omni_moe": QWEN3_OMNI_PIPELINE}
    with mock.patch.object(current_omni_platform, "device_name", platform, create=True):
        stages = stage_config.merge_pipeline_deploy(pipelines[config.pipeline or pipeline], config)
    return [
        {
            **stage.yaml_engine_args,
            "name": stage.model_stage,
            "default_sampling_params": stage.yaml_extras.get("default_sampling_params"),
            "output": stage.final_output_type,
            "replicas": split_devices_for_replicas(
                stage.yaml_runtime["devices"],
                stage.yaml_runtime["num_replicas"],
                stage.yaml_engine_args.get("tensor_parallel_size", 1),
                stage.stage_id,
            ),
        }
        for stage in stages
    ]


def command(module, arguments):
    """Parse a server's command line as its entry point does, without running it."""
    from vllm.entrypoints.launchers.cli_args import validate_parsed_serve_args

    assert callable(import_module(module).main)
    omni = module.startswith("vllm_omni.")
    parser, validate = _omni_parser() if omni else (_plain_parser(), validate_parsed_serve_args)
    parsed = parser.parse_args(arguments)
    validate(parsed)
    return vars(getattr(parsed, "unfiltered_ns", parsed))


@functools.cache
def _omni_parser():
    from vllm_omni.entrypoints.cli import serve
    from vllm_omni.utils.tracking_parser import TrackingArgumentParser

    serve._ensure_vllm_platform()
    parser, (subcommand,) = TrackingArgumentParser(), serve.cmd_init()
    subcommand.subparser_init(parser.add_subparsers(dest="subparser"))
    return parser, subcommand.validate


@functools.cache
def _plain_parser():
    from vllm.entrypoints.launchers.cli_args import make_arg_parser
    from vllm.utils.argparse_utils import FlexibleArgumentParser
    from vllm_omni.entrypoints.cli.serve import _ensure_vllm_platform

    _ensure_vllm_platform()
    return make_arg_parser(FlexibleArgumentParser())


def variables(names):
    """Those of vLLM's variables that it does not define."""
    from vllm import envs

    return [n for n in names if n.startswith("VLLM_") and n not in envs.environment_variables]


def mimo(plugin_folder, pretend):
    """What MiMo's modules do here, in a copy of this process, with the plugin or without."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        with os.fdopen(writer, "w") as pipe:
            pipe.write(_answer(_try_mimo, plugin_folder, pretend))
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = json.load(pipe)
    os.waitpid(child, 0)
    assert "error" not in answer, answer["error"]
    return answer["result"]


def _try_mimo(plugin_folder, pretend):
    import torch
    from vllm import plugins

    assert f"{MIMO}.mimo_audio_llm" not in sys.modules
    if plugin_folder:
        sys.path.insert(0, plugin_folder)
    plugins.plugins_loaded = False
    with (
        mock.patch.object(torch.version, "cuda", "13.0" if pretend == "cuda" else None),
        mock.patch.object(torch.version, "hip", "7.2" if pretend == "rocm" else None),
        mock.patch.object(torch.cuda, "device_count", lambda: int(pretend != "xpu")),
        mock.patch.object(torch.accelerator, "current_accelerator", lambda: torch.device("xpu")),
        mock.patch.dict(os.environ, VLLM_PLUGINS="speech_studio_off_cuda"),
    ):
        plugins.load_general_plugins()
        environ = {name: value for name, value in os.environ.items() if name.startswith("MIMO_")}
    whole = import_module(f"{MIMO}.mimo_audio").MiMoAudioForConditionalGeneration
    llm = import_module(f"{MIMO}.mimo_audio_llm").MiMoAudioLLMForConditionalGeneration
    vocoder = import_module(
        f"{MIMO}.mimo_audio_code2wav"
    ).MiMoAudioToken2WavForConditionalGenerationVLLM
    model, codes = mock.MagicMock(), torch.zeros(36, dtype=torch.long)
    model._module_device.return_value = model.device = "cpu"
    model._mimo_codec_runtime_lists.return_value = [], []
    sys.modules[llm.__module__].get_forward_context = lambda: SimpleNamespace(attn_metadata=None)
    # Their own methods, on a stand-in for the weights.
    calls = {
        "mimo_audio": lambda: whole.generate_audio(model, codes),
        "mimo_audio_llm": lambda: llm.forward(model, codes, codes),
        "mimo_audio_code2wav": lambda: vocoder.forward(model, codes=codes),
    }
    # With no delay steps, this returns the tensor that it made to hold the tokens.
    empty = SimpleNamespace(group_size=0, delay_pattern=[0], audio_channels=8)
    tokens = llm.base_local_forward(empty, torch.zeros(1, 1, 4, device="meta"))
    stopped = [name for name, call in calls.items() if _stopped_by_cuda(call)]
    return {"stopped": stopped, "tokens_device": tokens.device.type, "environ": environ}


def _stopped_by_cuda(call):
    try:
        call()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        return any(frame.name == "is_current_stream_capturing" for frame in frames)
    return False


def _answer(function, *arguments):
    try:
        return json.dumps({"result": function(*arguments)}, default=repr)
    except (Exception, SystemExit):
        return json.dumps({"error": traceback.format_exc(limit=-4)})


def main():
    # The libraries log to standard output.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.addaudithook(_no_network)
    from transformers.utils import import_utils

    # It remembers the answers, and must not take the stand-ins for the packages.
    for name in ("torchvision", "torchaudio", "cv2", "compressed_tensors"):
        getattr(import_utils, f"is_{name}_available")()
    sys.meta_path.insert(0, _Absent())
    import_module("vllm_omni.entrypoints.cli.serve")
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(_answer(globals()[name], *arguments), file=answers)


if __name__ == "__main__":
    main()
