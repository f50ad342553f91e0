// Shows a question's two trajectories: their pictures, their descriptions and how they differ.

import { $, make } from "./elements.js";

const SIDES = ["first", "second"];
const FRAME_MS = 250;
const RESTING_FRAMES = 6;

let replays = [];
let tick = 0;
let paused = matchMedia("(prefers-reduced-motion: reduce)").matches;

export function loadPictures(question) {
  return Promise.all(question.pictures.map(async ({ address, frames }) => {
    const image = make("img", { src: address });
    await new Promise((settled) => { image.onload = image.onerror = settled; });
    image.style.aspectRatio = `${image.naturalWidth} / ${image.naturalHeight / frames}`;
    return { image, frames };
  }));
}

export function showQuestion(question, pictures) {
  const areReplays = pictures.length > 1;
  replays = areReplays ? pictures : [];
  $("pictures").replaceChildren(...pictures.map(({ image }, side) => {
    image.alt = areReplays ? `A replay of the ${SIDES[side]}` : "The first and the second, drawn together";
    const badge = make("figcaption", { className: `badge ${SIDES[side]}` }, String(side + 1));
    return make("figure", {}, image, ...(areReplays ? [badge] : []));
  }));
  $("pictures").closest(".evidence").classList.toggle("replays", areReplays);
  $("pause").hidden = !areReplays;
  SIDES.forEach((side, k) => { $(`description-${side}`).textContent = question.descriptions[k]; });
  $("contrasts").replaceChildren(...question.contrasts.map((row) => make("tr", {},
    make("th", { scope: "row" }, `${row.label} `, make("span", { className: "aside" }, row.unit)),
    ...SIDES.map((side) => row.better === side
      ? make("td", { className: "better" }, `✓ ${row[side]}`)
      : make("td", {}, row[side])),
  )));
  tick = 0;
  showFrames();
}

// A replay is a sprite sheet, read downwards. Its last frame has the whole path, so a pause shows that.
function showFrames() {
  const length = Math.max(...replays.map(({ frames }) => frames)) + RESTING_FRAMES;
  for (const { image, frames } of replays) {
    const share = paused || frames < 2 ? 1 : Math.min((tick % length) / (frames - 1), 1);
    image.style.objectPosition = `0 ${100 * share}%`;
  }
  $("pause").textContent = paused ? "Play the replays" : "Stop the replays";
}

$("pause").onclick = () => {
  [paused, tick] = [!paused, 0];
  showFrames();
};
setInterval(() => {
  tick += 1;
  if (replays.length && !paused) showFrames();
}, FRAME_MS);
