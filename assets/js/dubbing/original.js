// What a voice-over replaces: its video, its recording, and the original words beside each line.

import { indexAt } from "../document/player.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";

/** @param {import("../script/project.js").Project} project */
export function originalOf(project) {
  const player = new Player("the original", { compact: true });
  /** @type {[text: string, start: number, end: number][]} */
  let said = [];
  let video = "";
  player.element.hidden = true;

  return {
    element: player.element,
    get recorded() {
      return Boolean(player.url);
    },
    async load() {
      const found = await call("dubbing/original", { project: project.id });
      const url = found ? `/studio/recordings/${encodeURIComponent(found.id)}` : "";
      const [recording, picture] = [found?.recorded ? url : "", found?.picture ? `${url}/picture` : ""];
      said = found?.lines ?? [];
      if (recording !== player.url) player.open({ url: recording });
      if (picture !== video) project.sound.picture.open((video = picture));
    },
    /**
     * Put each original line beside the subtitle that shares most of its time.
     * @param {any[]} lines
     */
    applyTo(lines) {
      if (!said.length || !project.state.timed) return;
      for (const line of lines) line.beside = "";
      for (const [words, start, end] of said) {
        const near = lines.slice(indexAt(lines, start), indexAt(lines, end) + 1);
        const shared = near.map((line) => Math.min(end, line.end) - Math.max(start, line.start));
        const best = near[shared.indexOf(Math.max(...shared))];
        if (best) best.beside = `${best.beside} ${words}`.trim();
      }
    },
    /**
     * @param {number} first
     * @param {number} last
     */
    play: (first, last) => player.play(project.lines[first].start ?? 0, project.lines[last].end ?? Infinity),
  };
}
