// The API tab: examples for this server, and one collapsible card for each route.

import { button, copied, find, h, prose } from "./kit/dom.js";
import { guarded, note, noteBox } from "./kit/notice.js";
import { request } from "./kit/server.js";
import { onShow } from "./kit/tabs.js";

const PYTHON = `from openai import OpenAI

client = OpenAI(base_url="${location.origin}/v1", api_key="any, unless STUDIO_API_KEY is set")
client.audio.speech.create(model="tts-1", voice="alloy", input="Hello.").write_to_file("hello.mp3")
with open("hello.mp3", "rb") as file:
    print(client.audio.transcriptions.create(model="whisper-1", file=file).text)`;

const SDK = `from studio.sdk import SpeechStudio, save

with SpeechStudio() as studio:
    save(studio.speak("Hello from the studio.", voice="af_heart"), "hello.wav")
    print(studio.transcribe("hello.wav").text)`;

const SDK_NOTE = "Needs no server. Run it with the Python in the studio's `.venv` folder.";

const CURL = `curl ${location.origin}/v1/audio/speech -o hello.mp3 -H "Content-Type: application/json" -d '{"input": "Hello."}'
curl ${location.origin}/v1/audio/transcriptions -F file=@hello.mp3`;

const CURL_NOTE =
  'For a Unix shell, such as Git Bash on Windows. If the studio has a key, add `-H "Authorization: Bearer KEY"`.';

export function mount() {
  find(".api-examples").append(
    example("Python SDK", SDK_NOTE, SDK),
    example("OpenAI client", "First run `pip install openai`.", PYTHON),
    example("curl", CURL_NOTE, CURL),
  );
  onShow("api", async () => {
    if (find(".api-routes details")) return;
    const spec = await (await request("/openapi.json")).json();
    const cards = Object.entries(spec.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, route]) => card(spec, path, method, route)),
    );
    find(".api-routes").replaceChildren(...cards);
  });
}

/**
 * @param {string} title
 * @param {string} about
 * @param {string} code
 */
function example(title, about, code) {
  const [text, outcome] = [h("pre", { tabIndex: 0 }, code), noteBox()];
  const copy = guarded(outcome, async () => {
    getSelection()?.selectAllChildren(text);
    note(outcome, (await copied(code)) ? "Copied." : "The example is selected. Copy it with your keyboard.", "info");
  });
  const top = [h("h3", {}, title), button("Copy", copy, { icon: "copy", ariaLabel: `Copy the ${title} example` })];
  return h("section.studio-card", {}, h("div.studio-row", {}, ...top), h("p", {}, ...prose(about)), text, outcome);
}

/**
 * @param {any} spec
 * @param {string} path
 * @param {string} method
 * @param {any} route
 */
function card(spec, path, method, route) {
  const title = [
    h("span.studio-tag.good", {}, method.toUpperCase()),
    h("code", {}, path),
    h("span.studio-muted", {}, route.summary),
  ];
  const rows = fields(spec, route).flatMap(([name, schema, required]) => [
    h("dt", {}, name),
    h("dd", {}, h("span.studio-muted", {}, facts(spec, schema, required)), " ", ...prose(schema.description)),
  ]);
  const about = h("p", {}, ...prose(route.description));
  return h("details.studio-card", {}, h("summary", {}, ...title), about, h("dl", {}, ...rows));
}

/**
 * @param {any} spec
 * @param {any} route
 * @returns {any[][]}
 */
function fields(spec, route) {
  const named = (route.parameters ?? []).map((/** @type {any} */ it) => [it.name, it.schema, it.required]);
  const [content] = Object.values(route.requestBody?.content ?? {});
  const { properties = {}, required = [] } = resolved(spec, content?.schema ?? {});
  const body = Object.entries(properties).map(([name, it]) => [name, it, required.includes(name)]);
  // Skip `name[]` where it is only another spelling of the list field `name`.
  return [...named, ...body].filter(([name]) => !(name.endsWith("[]") && name.slice(0, -2) in properties));
}

/**
 * @param {any} spec
 * @param {any} schema
 */
function resolved(spec, schema) {
  return schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema;
}

/**
 * @param {any} spec
 * @param {any} schema
 * @param {boolean} required
 */
function facts(spec, schema, required) {
  const kinds = (schema.anyOf ?? [schema])
    .map((/** @type {any} */ it) => resolved(spec, it))
    .filter((/** @type {any} */ it) => it.type !== "null");
  const kind = (/** @type {any} */ it) =>
    it.enum?.join(" | ") ?? (it.contentMediaType || it.format === "binary" ? "file" : it.type);
  const usual = schema.default && typeof schema.default !== "object" ? `, default ${schema.default}` : "";
  return `${kinds.map(kind).join(" or ")}${required ? ", required" : usual}.`;
}
