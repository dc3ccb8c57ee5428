// Tiles for the built-in presets that can be used now.

import { h } from "../kit/dom.js";
import { fill } from "../kit/memory.js";
import { call } from "../kit/server.js";

/** @param {HTMLSelectElement} list the preset dropdown, which the tiles set and mirror */
export function presetTiles(list) {
  const element = h("div.speak-presets");
  const follow = () => {
    for (const tile of element.children) tile.ariaPressed = String(tile.value === list.value);
  };
  const tile = (/** @type {Record<string, any>} */ { id, name, description }) =>
    h(
      "button.studio-card",
      { type: "button", value: id, onclick: () => fill(list, id) },
      h("span.studio-title", {}, name),
      h("span.studio-muted", {}, description),
    );

  async function refresh() {
    /** @type {Record<string, any>[]} */
    const presets = await call("presets/listed", { kind: "speak" });
    element.replaceChildren(...presets.filter(({ own, needs }) => !own && !needs).map(tile));
    follow();
  }

  new MutationObserver(follow).observe(list, { childList: true });
  return { element, refresh };
}
