// Follows the server's views and sends it what the person does. All that is learned stays there.

import { showBelief, showRecommendation } from "./belief.js";
import { $, make } from "./elements.js";
import { loadPictures, showQuestion } from "./question.js";
import { pickTrip } from "./trip.js";

const SERVER_LOST = "The server has stopped. Your answers are saved: start it again, and open its new address.";
const RETRY_MS = 1000;

let view = { version: -1, busy: "Starting…" }; // the one on the screen
let actedInTurn = null; // the last turn in which this tab acted
let askedAt = 0; // ms, when the question appeared
let reviewing = false; // whether the person has said that it is good enough

async function followViews() {
  while (!view.closed) {
    try {
      const response = await fetch(`view?after=${view.version}`);
      await show(await response.json());
    } catch {
      if (view.stage === "ended") return;
      view = { ...view, version: -1, busy: SERVER_LOST };
      showControls();
      await new Promise((done) => setTimeout(done, RETRY_MS));
    }
  }
}

async function show(next) {
  const before = view;
  if (next.question && next.question.id !== before.question?.id) {
    showQuestion(next.question, await loadPictures(next.question));
    $("why").value = "";
    askedAt = performance.now();
    if (before.question && $("question").getBoundingClientRect().top < 0) scrollTo(0, 0);
  }
  view = next;
  $("title").textContent = view.title ?? "";
  $("setting").textContent = view.setting ?? "";
  $("concepts").textContent = `It can weigh ${view.concepts?.join(", ")}.`;
  $("file").textContent = $("download").download = view.file;
  $("command").textContent = view.command;
  $("then").textContent = view.stage === "ended" ? "You can close this page." : view.then;
  $("count").textContent = `${view.answers} answer${view.answers === 1 ? "" : "s"} saved`;
  if (String(view.notices) !== String(before.notices)) notify(view.notices ?? []);
  if (view.weights && view.turn !== before.turn) showBelief(view, (text) => send("withdraw", { text }));
  if (view.corrections?.includes($("correction").value.trim())) $("correction").value = "";
  showRecommendation(view);
  showControls();
}

function showControls() {
  const ended = view.stage === "ended";
  const asking = view.stage === "questions" && view.question && !reviewing;
  const parts = {
    instruction: view.stage === "instruction",
    question: asking,
    result: ended || (view.stage === "questions" && !asking),
  };
  for (const [id, shown] of Object.entries(parts)) {
    const appears = shown && $(id).hidden;
    $(id).hidden = !shown;
    if (appears) $(id).querySelector("textarea, h1[tabindex]").focus();
  }
  $("learned").hidden = !view.weights;
  $("steering").hidden = view.stage !== "questions";
  $("enough").hidden = !asking;
  $("more").hidden = ended || !view.question;
  $("finish").hidden = $("correct").hidden = ended;
  $("pick").hidden ||= ended;
  $("download").hidden = Boolean(view.closed);
  $("status").textContent = ended ? "" : view.busy;
  $("status").className = view.busy === SERVER_LOST ? "" : "working";
  // Not `disabled`, which would take the keyboard's focus away.
  for (const button of document.querySelectorAll("#undo, #finish, .choices button, main form button")) {
    button.ariaDisabled = String(isWaiting() || (button.id === "undo" && !view.answers));
  }
}

function isWaiting() {
  return Boolean(view.busy) || actedInTurn === view.turn;
}

function notify(notices) {
  $("notices").replaceChildren(...notices.map((text) => make("p", { className: "notice" }, text)));
}

async function send(act, details = {}) {
  if (isWaiting()) return;
  actedInTurn = view.turn;
  showControls();
  const body = JSON.stringify({ turn: view.turn, act, ...details });
  const response = await fetch("command", { method: "POST", body }).catch(() => null);
  if (response?.ok) return;
  if (response) notify([`That was not taken. ${await response.text()}`]);
  actedInTurn = null;
  showControls();
}

function review(wanted) {
  reviewing = wanted;
  showControls();
}

// The second half of a double click would otherwise act on the next question.
const onFirstClick = (action) => (event) => event.detail > 1 || action();

for (const button of document.querySelectorAll("[data-choice]")) {
  button.onclick = onFirstClick(() => send("answer", {
    choice: button.dataset.choice,
    text: $("why").value,
    seconds: Math.round(performance.now() - askedAt) / 1000,
  }));
}
$("undo").onclick = onFirstClick(() => view.answers && (review(false), send("undo")));
$("enough").onclick = () => review(true);
$("more").onclick = () => review(false);
$("finish").onclick = onFirstClick(() => send("finish"));
$("pick").onclick = () => pickTrip(view.overview, (trip) => send("trip", { trip }));
for (const [form, act, field] of [["instruction", "begin", "request"], ["correct", "correct", "correction"]]) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    send(act, { text: $(field).value });
  };
}

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && target.matches("button") && key === "Enter") event.preventDefault();
  if (target.id === "request" && key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    $("instruction").requestSubmit();
  } else if (target.id === "why" && (key === "Enter" || key === "Escape")) {
    $("ask").focus({ preventScroll: true });
  } else if (!(event.repeat || target.matches("input, textarea") || $("trip").open)) {
    const keyed = [...document.querySelectorAll("[aria-keyshortcuts]")];
    keyed.find((one) => one.ariaKeyShortcuts === key.toLowerCase() && one.offsetParent)?.click();
  }
};

followViews();
