// What the Script tab's widgets share.

/**
 * An element. Children that are text stay text, and empty ones are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 */
export function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function button(label, click, attributes = {}) {
  return make("button", { type: "button", class: "studio-button", click, ...attributes }, label);
}

export function options(choices, value) {
  return choices.map(([label, id]) => make("option", { value: id, selected: id === value }, label));
}

export async function ask(server, action, values = {}) {
  const answer = await server.ask({ action, ...values }).catch(() => null);
  if (answer && "result" in answer) return answer.result;
  throw new Error(answer?.error ?? "The studio is not answering. Check that it is still running.");
}

// One sound at a time on the tab.
export const sound = new Audio();
