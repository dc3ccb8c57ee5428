"""API: every public route, drawn from the server's own OpenAPI description."""

from studio.ui.page import Page, Tab, widget

_REFERENCE = """
<div class="studio-stack api-reference">
  <section class="studio-card">
    <h3>Use it from your own programs</h3>
    <p>Programs written for OpenAI's audio routes need only a new base URL.</p>
    <pre tabindex="0" class="api-example"></pre>
  </section>
  <div class="studio-stack api-routes"><p class="studio-empty">Reading the routes…</p></div>
  <details class="studio-card">
    <summary><span class="studio-tag good">WS</span> <code>/v1/realtime</code>
      <span class="studio-muted">Caption live audio</span></summary>
    <p>vLLM's protocol: one JSON event a message.</p>
    <dl>
      <dt>session.update</dt>
      <dd>Send it first, with <code>model</code> and, if not 16000, <code>sample_rate</code>.</dd>
      <dt>input_audio_buffer.append</dt>
      <dd>Send <code>audio</code>: 16-bit mono samples in base64.</dd>
      <dt>input_audio_buffer.commit</dt>
      <dd>Send it to start, and again with <code>final</code> set to true to end.</dd>
      <dt>transcription.delta</dt>
      <dd>Its <code>delta</code> is settled text, to be appended.</dd>
      <dt>transcription.partial</dt>
      <dd>Words that may still change. Each replaces the last.</dd>
      <dt>transcription.done</dt>
      <dd>Its <code>text</code> is the whole transcript.</dd>
    </dl>
  </details>
  <p class="studio-muted">For code generators: <a href="/openapi.json">openapi.json</a></p>
</div>
"""


def build(page: Page) -> None:
    widget("api", _REFERENCE)


TAB = Tab("api", "API", 90, build)
