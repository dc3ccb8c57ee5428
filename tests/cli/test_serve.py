import os
import signal
import subprocess
import sys

import httpx
import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals to send")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM] * 2)
def test_stopping_is_quiet(tmp_path, stop):
    command = [sys.executable, "-m", "studio", "serve", "--api-only", "--port", "0"]
    folders = dict.fromkeys(["STUDIO_HOME", "STUDIO_WEIGHTS_DIR"], str(tmp_path))
    env = os.environ | folders | {"STUDIO_AUTO_DOWNLOAD": "false"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as server:
        try:
            url = server.stdout.readline().split()[5]
            assert httpx.get(f"{url}/health", trust_env=False, timeout=60).is_success
            server.send_signal(stop)
            assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()
    assert server.returncode == 0
