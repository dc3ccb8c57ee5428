import json
import subprocess
import sys

from tests.support import ROOT

HEAVY = {"torch", "transformers", "onnxruntime", "piper", "vllm"}


def imported_by(modules):
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_main_process_imports_no_model_library():
    folders = ("api", "cli", "tasks", "ui")
    files = (path for folder in folders for path in (ROOT / "studio" / folder).rglob("[!_]*.py"))
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files]
    imported = imported_by([*modules, "studio.sdk", "studio.server"])
    assert "gradio" in imported and not HEAVY & imported


def test_help_imports_no_task():
    commands = [
        f"studio.cli.commands.{p.stem}" for p in (ROOT / "studio/cli/commands").glob("*.py")
    ]
    assert not {"studio.tasks.studio", "gradio"} & imported_by(commands)


def test_the_lean_import_of_gradio_skips_only_what_is_unused():
    import gradio

    script = (
        "import json, sys; from studio.ui.lean_gradio import import_gradio; import_gradio();"
        "import gradio; is_lean = 'mcp' not in sys.modules;"
        "stubs = gradio.component_meta.create_or_modify_pyi.__module__;"
        "print(json.dumps([is_lean, stubs, dir(gradio.Textbox), gradio.__all__]))"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert found[:2] == [True, "studio.ui.lean_gradio"]
    assert set(found[2]) <= set(dir(gradio.Textbox)) and "change" in found[2]
    assert found[3] == gradio.__all__ and callable(gradio.component_meta.create_or_modify_pyi)
