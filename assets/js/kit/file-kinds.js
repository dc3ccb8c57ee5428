// What a file probably is, by its name and type. The studio itself goes by its content.

const EXTENSIONS = {
  voice: "voice",
  document: "txt text md markdown epub docx doc odt rtf pdf html htm xhtml mhtml mht srt vtt fountain",
  video: "mp4 m4v mkv mov webm avi wmv mpg mpeg ts mts m2ts flv 3gp ogv",
  audio: "wav mp3 flac ogg oga opus m4a m4b aac wma aif aiff amr caf mka ac3",
};

/** @typedef {"voice" | "document" | "video" | "audio" | "image" | "unknown"} Kind */

/**
 * @param {File} file
 * @returns {Kind}
 */
export function kindOf({ name, type }) {
  const extension = name.includes(".") ? name.toLowerCase().split(".").pop() : "";
  const named = Object.entries(EXTENSIONS).find(([, all]) => all.split(" ").includes(extension ?? ""))?.[0];
  const typed = ["audio", "video", "image"].find((kind) => type.startsWith(`${kind}/`));
  return /** @type {Kind} */ (named ?? typed ?? "unknown");
}
