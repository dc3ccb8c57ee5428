// The fields for a subtitle's start and end.

import { button, h } from "../kit/dom.js";
import { guarded, noteBox } from "../kit/notice.js";

/** @param {number} seconds */
function timecode(seconds) {
  const milliseconds = Math.round(1000 * seconds);
  const rest = ((milliseconds % 60_000) / 1000).toFixed(3).padStart(6, "0");
  return `${Math.floor(milliseconds / 60_000)}:${rest}`;
}

/** @param {string} typed */
function secondsOf(typed) {
  if (!/^(\d+:){0,2}\d+([.,]\d+)?$/.test(typed.trim()))
    throw new Error("Write a time as minutes and seconds, as in 1:02.5.");
  const parts = typed.replace(",", ".").split(":");
  return parts.reduce((sum, part) => 60 * sum + Number(part), 0);
}

/**
 * @param {import("../script/project.js").Project} project
 * @param {import("../script/lines.js").Line} line
 */
export function cueTimes(project, line) {
  const seen = [line.start ?? 0, line.end ?? 0];
  const [problem, inputs] = [noteBox(), seen.map((seconds) => h("input", { type: "text", value: timecode(seconds) }))];
  const set = guarded(problem, () => {
    const times = inputs.map(({ value }) => secondsOf(value));
    return project.change("the change of time", "set_times", { line: line.key, times, seen });
  });
  const submit = button("Set", set, { ariaLabel: "Set the times" });
  const onkeydown = (/** @type {KeyboardEvent} */ { key, target }) =>
    void (key === "Enter" && target !== submit && submit.click());
  const fields = ["Start", "End"].map((label, at) => h("label.studio-field", {}, h("span", {}, label), inputs[at]));
  return h("div", { onkeydown }, h("div.studio-row.script-times", {}, ...fields, submit), problem);
}
