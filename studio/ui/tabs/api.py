"""API: every public route, generated from the server's OpenAPI description."""

from studio.ui.page import Page, Tab, html, script

_REFERENCE = """
<div class="studio-stack api-reference">
  <div>
    <h2 class="studio-page-title">Use it from your own programs</h2>
    <p class="studio-muted">Programs written for OpenAI's audio routes need only a new base URL.</p>
  </div>
  <div class="studio-stack api-examples"></div>
  <h2 class="studio-heading">Routes</h2>
  <div class="studio-stack api-routes"><p class="studio-empty">Reading the routes…</p></div>
  <details class="studio-card">
    <summary><span class="studio-tag good">WS</span> <code>/v1/realtime</code>
      <span class="studio-muted">Caption live audio</span></summary>
    <p>vLLM's protocol: one JSON event per message.</p>
    <dl>
      <dt>session.update</dt>
      <dd>Send it first, with <code>model</code> and, if not 16000, <code>sample_rate</code>.</dd>
      <dt>input_audio_buffer.append</dt>
      <dd>Send <code>audio</code>: 16-bit mono samples in base64.</dd>
      <dt>input_audio_buffer.commit</dt>
      <dd>Send it to start, and again with <code>final</code> set to true to end.</dd>
      <dt>transcription.delta</dt>
      <dd>Its <code>delta</code> is final text, to be appended.</dd>
      <dt>transcription.partial</dt>
      <dd>Words that may still change. Each replaces the last.</dd>
      <dt>transcription.done</dt>
      <dd>Its <code>text</code> is the whole transcript.</dd>
    </dl>
    <p>With <code>?intent=transcription</code>, or a <code>session</code> object in
      <code>session.update</code>, it uses OpenAI's Realtime transcription protocol instead.</p>
  </details>
  <p class="studio-muted">For code generators: <a href="/openapi.json">openapi.json</a></p>
</div>
"""


def build(page: Page) -> None:
    html(_REFERENCE)
    script("api")


TAB = Tab("api", "API", "Use the studio from your own programs", build)
