from tests.support import run_cli


def test_an_export_whose_name_the_studio_chose_replaces_no_file(studio, tmp_path):
    def voices(*arguments):
        return run_cli("voices", *arguments, home=tmp_path / "home", cwd=tmp_path)

    assert voices("blend", "Mix", "af_heart", "af_bella").returncode == 0
    (file := tmp_path / "Mix.voice").write_text("mine")
    assert "--overwrite" in voices("export", "Mix").stderr
    assert file.read_text() == "mine"
    assert voices("export", "Mix", "--overwrite").returncode == 0
    assert file.read_bytes().startswith(b"PK")
