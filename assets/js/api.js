// The API tab: an example for this server, and one folding card for each route.

const example = (origin) => `from openai import OpenAI

client = OpenAI(base_url="${origin}/v1", api_key="any, unless STUDIO_API_KEY is set")
client.audio.speech.create(model="tts-1", voice="alloy", input="Hello.").write_to_file("hello.mp3")
with open("hello.mp3", "rb") as file:
    print(client.audio.transcriptions.create(model="whisper-1", file=file).text)`;

export async function mount({ element }) {
  element.querySelector(".api-example").textContent = example(location.origin);
  const spec = await (await fetch("/openapi.json")).json();
  const cards = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => card(spec, path, method, route)),
  );
  element.querySelector(".api-routes").replaceChildren(...cards);
}

function card(spec, path, method, route) {
  const title = [
    node("span", "studio-tag good", method.toUpperCase()),
    node("code", "", path),
    node("span", "studio-muted", route.summary),
  ];
  const rows = fields(spec, route).flatMap(([name, schema, required]) => [
    node("dt", "", name),
    node("dd", "", node("span", "studio-muted", facts(spec, schema, required)), " ", ...prose(schema.description)),
  ]);
  const about = node("p", "", ...prose(route.description));
  return node("details", "studio-card", node("summary", "", ...title), about, node("dl", "", ...rows));
}

function fields(spec, route) {
  const named = (route.parameters ?? []).map((it) => [it.name, it.schema, it.required]);
  const [content] = Object.values(route.requestBody?.content ?? {});
  const { properties = {}, required = [] } = resolved(spec, content?.schema ?? {});
  const body = Object.entries(properties).map(([name, it]) => [name, it, required.includes(name)]);
  return [...named, ...body];
}

function resolved(spec, schema) {
  return schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema;
}

function facts(spec, schema, required) {
  const kinds = (schema.anyOf ?? [schema]).map((it) => resolved(spec, it)).filter((it) => it.type !== "null");
  const kind = (it) => it.enum?.join(" | ") ?? (it.contentMediaType || it.format === "binary" ? "file" : it.type);
  const usual = schema.default && typeof schema.default !== "object" ? `, default ${schema.default}` : "";
  return `${kinds.map(kind).join(" or ")}${required ? ", required" : usual}.`;
}

function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? node("code", "", part) : part));
}

function node(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}
