"""The web app manifest, with which a browser installs the studio as an app."""

from fastapi import APIRouter
from starlette.responses import JSONResponse

router = APIRouter(include_in_schema=False)

_SHORTCUTS = {"speak": "Speak", "transcribe": "Transcribe", "live": "Live captions"}


# Gradio's page links to this path.
@router.get("/manifest.json")
def manifest() -> JSONResponse:
    icons = [
        {"src": f"/studio/assets/icon-{size}.png", "sizes": f"{size}x{size}", "type": "image/png"}
        for size in (192, 512)
    ]
    content = {
        "id": "/",
        "name": "Speech Studio",
        "description": "Speak text, clone voices and transcribe, on your own computer.",
        "start_url": "/",
        "display": "standalone",
        "background_color": "#fafaf9",
        "theme_color": "#0f766e",
        "icons": icons,
        "shortcuts": [{"name": name, "url": f"/#{tab}"} for tab, name in _SHORTCUTS.items()],
    }
    return JSONResponse(content, media_type="application/manifest+json")
