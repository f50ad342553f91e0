// Lets the person pick a trip on the map, by two clicks or by typing its ends.

import { $, position } from "./elements.js";

const fields = [$("from"), $("to")];
const pins = document.querySelectorAll(".pin");
let box; // west, south, east, north
let nextField = 0;

export function pickTrip(overview, chosen) {
  box = overview.box;
  $("overview").src = overview.address;
  $("ends").onsubmit = ({ submitter: { id } }) => {
    if (id !== "cancel") chosen(id === "usual" ? null : fields.map(pointIn));
  };
  $("trip").showModal();
}

function pointIn(field) {
  const point = field.value.trim().split(/[\s,;]+/).map(Number);
  return point.length === 2 && point.every(Number.isFinite) ? point : null;
}

function showPins() {
  const [west, south, east, north] = box;
  fields.forEach((field, k) => {
    const point = pointIn(field);
    field.setCustomValidity(point ? "" : "Write two numbers, such as 60.17, 24.94.");
    const left = point && (point[1] - west) / (east - west);
    const top = point && (north - point[0]) / (north - south);
    pins[k].hidden = !point || Math.min(left, top) < 0 || Math.max(left, top) > 1;
    position(pins[k], { left, top });
  });
}

$("overview").onclick = ({ offsetX, offsetY, target }) => {
  const [west, south, east, north] = box;
  const latitude = north - (offsetY / target.clientHeight) * (north - south);
  const longitude = west + (offsetX / target.clientWidth) * (east - west);
  fields[nextField].value = `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;
  nextField = 1 - nextField;
  showPins();
};
$("ends").oninput = showPins;
