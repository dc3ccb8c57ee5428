"""Speech Studio: speak text, clone a voice and caption a microphone, locally."""

import os

# ONNX Runtime uploads usage data unless this is set before it is imported. Workers inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Desktops write a SOCKS 5 proxy as socks://. httpx refuses that, as soon as Gradio is imported.
os.environ.update(
    (name, "socks5" + value[len("socks") :])
    for name, value in dict(os.environ).items()
    if name.lower().endswith("_proxy") and value.lower().startswith("socks://")
)
