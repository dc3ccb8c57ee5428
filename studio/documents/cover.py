"""Convert a book's cover to JPEG, which every audio player can show."""

from io import BytesIO
from pathlib import Path

from studio.errors import BadInput

LONGEST_SIDE = 3000
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")


def read_cover(path: Path, name: str = "") -> bytes:
    if not path.is_file():
        raise BadInput(f"There is no file {path}. Check the cover's name.")
    return as_jpeg(path, name or path.name)


def as_jpeg(source: Path | BytesIO, name: str) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(source, formats=_FORMATS) as opened:
            opened.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise BadInput(f"{name} cannot be read as an image. Use a JPEG or PNG file.") from None
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    flat.save(out := BytesIO(), "JPEG", quality=90)
    return out.getvalue()
