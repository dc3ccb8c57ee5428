"""HTML that the Live and Transcribe tabs share. assets/js/exports.js runs it."""

from studio.text.subtitles import MEDIA_TYPES

_LINKS = "".join(
    f'<a class="studio-button" data-format="{format}" download hidden>{format.upper()}</a>'
    for format in MEDIA_TYPES
)
EXPORTS = f"""
<span class="studio-row listen-exports">
  <button type="button" class="studio-button listen-copy" hidden>Copy</button>{_LINKS}
</span>
"""
