// Shows the weights that have been learned, and the trajectory that they recommend.

import { $, make, position } from "./elements.js";

export function showBelief(view, withdraw) {
  $("summary").textContent = view.summary;
  $("weights").replaceChildren(...view.weights.map((row) => weightRow(row, view.signed)));
  $("limits").replaceChildren(...view.limits.map((limit) => make("li", {}, limit)));
  $("limited").hidden = !view.limits.length;
  const quoted = (text, ...more) => make("li", {}, make("q", {}, text), ...more);
  $("words").replaceChildren(
    ...(view.instruction ? [quoted(view.instruction)] : []),
    ...view.corrections.map((text) => quoted(text, " ", make("button", {
      type: "button", className: "quiet", onclick: () => withdraw(text),
    }, "Take back"))),
  );
}

export function showRecommendation({ recommendation, overview }) {
  $("recommended").hidden = !recommendation;
  $("pick").hidden = !overview;
  if (recommendation && $("recommendation").getAttribute("src") !== recommendation.picture.address) {
    $("recommendation").src = recommendation.picture.address;
    $("advice").textContent = recommendation.description;
  }
}

function weightRow({ label, description, weight, interval }, signed) {
  const along = (value) => (signed ? (value + 1) / 2 : value);
  const [low, high] = interval.map(along);
  const range = interval.map((end) => end.toFixed(2)).join(" to ");
  const track = make("div", { className: "track", role: "img", ariaLabel: range, title: range },
    position(make("span", { className: "range" }), { left: low, width: high - low }),
    ...(signed ? [make("span", { className: "zero" })] : []),
    position(make("span", { className: "dot" }), { left: along(weight) }));
  return make("tr", {},
    make("th", { scope: "row", title: description }, label),
    make("td", {}, track),
    make("td", {}, weight.toFixed(2)));
}
