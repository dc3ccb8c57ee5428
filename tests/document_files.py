"""Small EPUB, DOCX and PDF files, written from scratch."""

import io
import zipfile

from PIL import Image

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def outline(script):
    return [(one.title, [line.written for line in one.lines]) for one in script.chapters]


def titles(script):
    return [chapter.title for chapter in script.chapters]


def said(script):
    return [line.written for line in script.lines]


def turns(script):
    return [(line.speaker, line.written) for line in script.lines]


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def picture(size=(40, 60), colour="navy"):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def book(path, *bodies, contents="", about="", css=""):
    """An EPUB whose pages are 0.xhtml and so on. `contents` is the list in its `nav`."""
    numbers = range(len(bodies))
    package = (
        f'<package xmlns:dc="dc"><metadata><dc:title>Tides</dc:title>{about}</metadata>'
        '<item id="nav" href="nav.xhtml" properties="nav"/><item id="art" href="art.png"/>'
        + "".join(f'<item id="p{n}" href="{n}.xhtml"/><itemref idref="p{n}"/>' for n in numbers)
        + "</package>"
    )
    head = '<head><title/><link rel="stylesheet" href="a.css"/></head>'
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": package,
        "nav.xhtml": f'<nav epub:type="toc"><ol>{contents}</ol></nav>',
        "a.css": css,
        "art.png": picture(),
    }
    pages = {f"{n}.xhtml": f"<html>{head}<body>{bodies[n]}</body></html>" for n in numbers}
    return archive(path, members | pages)


def entry(link, title, inner=""):
    return f'<li><a href="{link}">{title}</a><ol>{inner}</ol></li>'


def word_file(path, body, **others):
    members = {f"word/{name}.xml": xml for name, xml in {"document": body, **others}.items()}
    return archive(path, {name: f"<w:x {WORD}>{xml}</w:x>" for name, xml in members.items()})


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*runs, style="", properties=""):
    inner = "".join(one if one.startswith("<") else run(one) for one in runs)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{inner}</w:p>'


def pdf(path, pages, bookmarks=(), info="", catalog="", trailer=""):
    """Pages are lists of (x, y, size, text) in Courier, with y from the top, or raw operators.

    Bookmarks are (title, page, y).
    """

    def drawn(item):
        if isinstance(item, str):
            return item
        x, y, size, text = item
        text = text.replace("(", r"\(").replace(")", r"\)")
        return f"BT /F {size} Tf {x} {800 - y} Td ({text}) Tj ET"

    first_mark = 6 + 2 * len(pages)
    kids = " ".join(f"{6 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /Outlines 3 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 600 800] >>",
        f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >>",
        f"<< {info} >>",
    ]
    for n, page in enumerate(pages):
        content = "\n".join(map(drawn, page))
        resources = "/Resources << /Font << /F 4 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {7 + 2 * n} 0 R >>")
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    for n, (title, page, y) in enumerate(bookmarks):
        following = f"/Next {first_mark + n + 1} 0 R" if n + 1 < len(bookmarks) else ""
        place = f"/Dest [{6 + 2 * page} 0 R /XYZ 0 {800 - y} 0]"
        objects.append(f"<< /Title ({title}) /Parent 3 0 R {place} {following} >>")
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 5 0 R {trailer} >>"
    text += f"xref\n0 {len(objects) + 1}\n{table}{end}\nstartxref\n{len(text)}\n%%EOF"
    path.write_bytes(text.encode("cp1252"))
    return path
