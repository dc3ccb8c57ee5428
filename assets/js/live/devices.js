// The list of inputs: the browser's microphones, those of the studio's computer, and a browser tab's audio.
// The studio can also record what its computer plays, if the page is on that computer.

import { checkbox, h, select } from "../kit/dom.js";
import { keep, recall, remember } from "../kit/memory.js";
import { request } from "../kit/server.js";
import { listMicrophones } from "../microphone.js";

const [BROWSER, COMPUTER, TAB] = ["browser:", "computer:", "tab:"];
const KEY = "live microphone";

export function microphoneList() {
  const { element, input } = select("Microphone", [["Default microphone", ""]]);
  // Remember the choice by name, since ids change as devices are plugged in and out.
  const named = (/** @type {HTMLOptionElement} */ { value, text }) => `${value.split(":")[0]} ${text}`;
  const sound = checkbox("Also hear this computer’s sound, for Zoom or Teams");
  let local = false;
  // A shared tab is already the other end of the call.
  const offerSound = () => (sound.element.hidden = !local || chosen(TAB) !== undefined);
  keep(sound.input, "live computer sound");
  sound.element.hidden = true;
  input.onchange = () => {
    remember(KEY, named(input.selectedOptions[0]));
    offerSound();
  };
  navigator.mediaDevices?.addEventListener("devicechange", refresh);

  async function refresh() {
    const own = request("/studio/microphones").then((response) => response.json());
    const [browser, computer] = await Promise.all([listMicrophones(), own.catch(() => ({}))]);
    const group = h("optgroup", { label: "Recorded by the studio itself" });
    for (const { name } of computer.microphones ?? []) group.append(new Option(name, COMPUTER + name));
    if (computer.problem) group.append(h("option", { disabled: true }, computer.problem));
    const options = browser.map(({ id, name }) => new Option(name, BROWSER + id));
    const tabs = h("optgroup", { label: "For a call or a video" });
    if ("getDisplayMedia" in (navigator.mediaDevices ?? {})) {
      tabs.append(
        new Option("A browser tab", `${TAB}alone`),
        new Option("A browser tab and my microphone", `${TAB}mixed`),
      );
    }
    const groups = [tabs, group].filter((one) => one.firstChild);
    input.replaceChildren(new Option("Default microphone", ""), ...options, ...groups);
    input.value = [...input.options].find((option) => named(option) === recall(KEY))?.value ?? "";
    local = computer.local ?? local;
    offerSound();
  }

  /** @param {string} kind */
  const chosen = (kind) => (input.value.startsWith(kind) ? input.value.slice(kind.length) : undefined);
  return {
    element,
    input,
    sound,
    refresh,
    computerSound: () => sound.input.checked && !sound.element.hidden,
    inBrowser: () => chosen(BROWSER),
    onComputer: () => chosen(COMPUTER),
    tab: () => chosen(TAB),
  };
}
