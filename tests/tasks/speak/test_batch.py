import sys

import pytest
import soundfile

from studio.context import Context
from studio.errors import BadInput
from studio.tasks.speak.batch import Batch, BatchOptions
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prompt_table import read_prompts

TEXT = "Un café, s'il vous plaît; très vite."


@pytest.fixture
def batch(scripted_studio, tmp_path):
    studio, table = scripted_studio(), tmp_path / "prompts.csv"

    def made(rows, **options):
        table.write_text(f"file,text,voice\n{rows}\n", "utf-8")
        speech, wanted = SpeechOptions(model="scripted"), BatchOptions(**options)
        return Batch(studio, table, tmp_path / "out", speech, wanted, Context())

    made.studio = studio
    return made


def states(batch):
    return [result.state for result in batch]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (f'file,text\r\na,"{TEXT}"\r\n', "utf-8-sig"),
        (f'sep=;\nPrompts;;\n\nFile name;Notes;TEXT\na;x;"{TEXT}"\n;;\n', "utf-8"),
        (f"Text\tFile\t\n{TEXT}\ta\t\n", "utf-16"),
        (f'file;text\ra;"{TEXT}"', "cp1252"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content, encoding):
    (path := tmp_path / "prompts.csv").write_bytes(content.encode(encoding))
    assert [(one.file, one.text) for one in read_prompts(path, Context())] == [("a", TEXT)]


def test_a_second_run_makes_only_what_changed(batch, tmp_path):
    rows, out = (
        'a,One.\nmenu\\b.mp3,"Two,\nand more."\nc.ulaw.wav,Three.\nd,Mute.',
        tmp_path / "out",
    )
    assert states(batch(rows)) == ["written", "written", "written", "failed"]
    assert soundfile.info(out / "c.ulaw.wav").subtype == "ULAW" and (out / "menu/b.mp3").exists()
    rows = rows.replace("Mute", "Four")
    assert states(batch(rows)) == ["skipped", "skipped", "skipped", "written"]
    batch.studio.library.dictionary.put("Three", "tree")
    (out / "d.wav").unlink()
    (out / "a.wav").write_bytes(b"edited")
    assert states(batch(rows)) == ["skipped", "skipped", "written", "written"]
    with pytest.raises(BadInput, match=r"Line 2 .* edited .*--overwrite"):
        batch(rows := rows.replace("One", "Uno"))
    assert states(batch(rows, overwrite=True)) == ["written", "skipped", "skipped", "skipped"]


def test_a_bad_row_is_named_before_any_work(batch, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "mine.wav").touch()
    faults = {
        "../a,Hi": "outside",
        "x\\..\\..\\a,Hi": "outside",
        "/a,Hi": "outside",
        "C:a,Hi": "outside",
        "a?,Hi": "file name",
        "aux.wav,Hi": "file name",
        ",Hi": "no file name",
        "a.doc,Hi": "format",
        "a,": "Nothing to say",
        "a,Hi,nobody": "nobody",
        "a,Hi, there, you": "more cells",
        'a,"Hi\nb,Hello': "not closed",
        "GOOD.wav,Hi": "Line 2 also",
        "good.wav/a,Hi": "as a folder",
        "mine.wav/a,Hi": "is a file",
        "mine,Hi": "already in the folder",
    }
    if sys.platform != "win32":
        (out / "link").symlink_to(tmp_path)
        faults["link/a,Hi"] = "out of the folder"
    for row, cause in faults.items():
        with pytest.raises(BadInput, match=f"^Line 3 of prompts.csv: .*{cause}"):
            batch(f"good,Hello.\n{row}")
    assert not (out / "good.wav").exists() and not batch.studio.models.workers()
