const $ = (id) => document.getElementById(id);
const sets = JSON.parse($("data").textContent);
const VERDICTS = {
  valid: "fooled and still valid",
  invalid: "fooled but no longer valid",
  rejected: "rejected by a detector",
  failed: "not fooled",
};

// Each set's images lie in one strip, one below the other.
await Promise.all(sets.map((set) => {
  set.image = Object.assign(new Image(), { src: set.strip });
  return set.image.decode();
}));

function canvasOf(side, title) {
  const className = side < 100 ? "tiny" : "";
  return Object.assign(document.createElement("canvas"), { width: side, height: side, title, className });
}

function captioned(canvas) {
  const figure = document.createElement("figure");
  figure.append(Object.assign(document.createElement("figcaption"), { textContent: canvas.title }), canvas);
  return figure;
}

function picture(set, index, title) {
  const side = set.image.width;
  const canvas = canvasOf(side, title);
  canvas.getContext("2d").drawImage(set.image, 0, index * side, side, side, 0, 0, side, side);
  return canvas;
}

function difference(clean, attacked) {
  const side = clean.width;
  const [before, after] = [clean, attacked].map((c) => c.getContext("2d").getImageData(0, 0, side, side));
  const change = Int16Array.from(after.data, (level, at) => level - before.data[at]);
  const largest = change.reduce((most, each) => Math.max(most, Math.abs(each)), 0);
  change.forEach((each, at) => {
    if (at % 4 < 3) after.data[at] = 128 + 127 * each / (largest || 1);
  });
  const canvas = canvasOf(side, `difference, at most ${largest} of 255`);
  canvas.getContext("2d").putImageData(after, 0, 0);
  return canvas;
}

function views(set, index) {
  const attacked = picture(set, index, "attacked");
  const clean = index < sets[set.control]?.source.length && picture(sets[set.control], index, "clean");
  const element = Object.assign(document.createElement("div"), { className: "views" });
  element.append(...(clean ? [clean, attacked, difference(clean, attacked)] : [attacked]).map(captioned));
  return element;
}

function verdictOf(set, cell, index) {
  if (cell.rejected[index] === "1") return "rejected";
  if (cell.success[index] === "0") return "failed";
  return set.valid[index] === "1" ? "valid" : "invalid";
}

function card(set, cell, index) {
  const element = Object.assign(document.createElement("div"), { className: "card" });
  element.dataset.verdict = verdictOf(set, cell, index);
  const name = (label) => set.classes[label] ?? (label === -1 ? "none of these" : "any other");
  for (const textContent of [
    `Case ${index}, ${name(set.source[index])} → ${name(set.target[index])}`,
    `Victim: ${name(cell.prediction[index])}. Judges: ${set.judged[index].map(name).join(", ")}.`,
    VERDICTS[element.dataset.verdict],
  ]) {
    element.append(Object.assign(document.createElement("p"), { textContent }));
  }
  element.append(views(set, index));
  return element;
}

function enlargeable(set, cell, index) {
  const element = Object.assign(card(set, cell, index), { tabIndex: 0 });
  element.onclick = () => {
    $("enlarged").lastChild.replaceChildren(card(set, cell, index));
    $("enlarged").showModal();
  };
  element.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // Or the same press would close the dialog again.
    element.click();
  };
  return element;
}

function isShown(set, cell, index) {
  const wanted = $("verdict").value;
  if (wanted === "any-invalid") return set.valid[index] === "0";
  return !wanted || verdictOf(set, cell, index) === wanted;
}

function show() {
  const set = sets[$("attack").selectedIndex];
  const cell = set.cells[$("place").selectedIndex];
  const cases = [...set.source.keys()].filter((index) => isShown(set, cell, index));
  $("cards").replaceChildren(...cases.map((index) => enlargeable(set, cell, index)));
  $("count").value = `${cases.length} of ${set.source.length} cases`;
}

function chooseAttack() {
  const names = sets[$("attack").selectedIndex].cells.map((cell) => cell.name);
  $("place").replaceChildren(...names.map((name) => new Option(name, name)));
  show();
}

$("attack").append(...sets.map((set) => new Option(set.name)));
$("attack").onchange = chooseAttack;
$("place").onchange = $("verdict").onchange = show;
chooseAttack();
