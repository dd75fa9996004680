// The sketch canvas. The arrow keys move a pen, and Space puts it down or lifts it.
import { download } from "./api.js";
import { el, put } from "./dom.js";

const PENS = { object: "#191c25", movement: "#d92f3d", background: "#2c9a62", texture: "#b06a00" };
const HINTS = {
  object: "Outline the thing that moves.",
  movement: "Draw the way that it goes, from start to end.",
  background: "Draw the main lines behind it.",
  texture: "Shade it until its tone looks right, or mark each dark patch with one stroke.",
};
const SHAPES = { "Wide picture": 16 / 9, "4:3 picture": 4 / 3, "Upright picture": 9 / 16 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SIDE = 800, PEN_PX = 6, KEY_STEP = 0.04, LEAST_MOVE = 0.008;

// `search` is given the sketch after each stroke, and answers with the tone that its fill stands for.
export function sketchPad(search) {
  const canvas = el("canvas", { tabindex: 0, role: "application", "aria-label": "Sketch. Arrow keys move the pen; Space puts it down or lifts it." });
  const hint = el("p", { class: "soft", "aria-live": "polite" }, HINTS.object);
  const [matchTone, countPatches] = [0, 1].map(() => el("input", { type: "checkbox", onchange: changed }));
  let strokes = [], kind = "object", aspect = 16 / 9, open = null, pen = null, tone = null;

  function sketch() {
    const of = wanted => strokes.filter(stroke => stroke.kind === wanted).map(stroke => stroke.points);
    const object = of("object"), hasObject = object.length > 0;
    return {
      object, movement: of("movement"), background: of("background"), texture: hasObject ? of("texture") : [],
      aspect, match_tone: hasObject && matchTone.checked, count_patches: hasObject && countPatches.checked,
    };
  }

  function draw() {
    [canvas.width, canvas.height] = aspect > 1 ? [SIDE, SIDE / aspect] : [SIDE * aspect, SIDE];
    const ink = Object.assign(canvas.getContext("2d"), { lineWidth: PEN_PX, lineCap: "round", lineJoin: "round" });
    const pixels = ([x, y]) => [x * canvas.width, y * canvas.height];
    const trace = points => { ink.beginPath(); for (const point of [points[0], ...points]) ink.lineTo(...pixels(point)); };
    if (tone !== null) {
      trace(sketch().object.flat());
      ink.fillStyle = `hsl(0 0% ${100 * tone}%)`;
      ink.fill();
    }
    for (const { kind, points } of strokes) {
      ink.strokeStyle = PENS[kind];
      ink.globalAlpha = kind === "texture" && tone !== null ? 0.25 : 1;
      trace(points);
      if (kind === "movement") {
        const [[x0, y0], [x, y]] = [points.at(-Math.min(4, points.length)), points.at(-1)].map(pixels);
        for (const turn of [-0.5, 0.5]) {
          const angle = Math.atan2(y0 - y, x0 - x) + turn;
          ink.moveTo(x, y);
          ink.lineTo(x + 28 * Math.cos(angle), y + 28 * Math.sin(angle));
        }
      }
      ink.stroke();
    }
    if (pen) Object.assign(ink, { strokeStyle: PENS[kind], globalAlpha: 1 }).strokeRect(...pixels(pen).map(at => at - 8), 16, 16);
  }

  async function changed() {
    const asked = sketch();
    if (!asked.match_tone) tone = null;
    draw();
    if (![asked.object, asked.movement, asked.background].flat().length) return;
    const answer = await search(asked);
    tone = sketch().match_tone ? answer : null;
    draw();
  }

  const within = point => point.map(share => Math.round(1000 * Math.min(Math.max(share, 0), 1)) / 1000);
  function pointAt(event) {
    const box = canvas.getBoundingClientRect();
    return within([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
  }

  function down(point) {
    if (kind === "texture" && !sketch().texture.length && !countPatches.checked) matchTone.checked = true;
    strokes.push((open = { kind, points: [point] }));
  }
  function move(point) {
    if (open && Math.hypot(...point.map((share, axis) => share - open.points.at(-1)[axis])) > LEAST_MOVE) open.points.push(point);
    draw();
  }
  function up() {
    if (open) { open = null; changed(); }
  }

  canvas.onpointerdown = event => { canvas.setPointerCapture(event.pointerId); pen = null; down(pointAt(event)); };
  canvas.onpointermove = event => open && !pen && move(pointAt(event));
  canvas.onpointerup = canvas.onpointercancel = canvas.onblur = up;
  canvas.onkeydown = event => {
    if (event.key !== " " && !ARROWS[event.key]) return;
    event.preventDefault();
    pen = within((pen ?? [0.5, 0.5]).map((share, axis) => share + KEY_STEP * (ARROWS[event.key]?.[axis] ?? 0)));
    if (event.key === " ") open ? up() : down(pen);
    move(pen);
  };

  const choice = name => el("label", {},
    el("input", { type: "radio", name: "pen", checked: name === kind, onchange: () => put(hint, HINTS[(kind = name)]) }),
    el("i", { class: "swatch", style: { background: PENS[name], outline: "1px solid #fff8" } }),
    name[0].toUpperCase() + name.slice(1));
  const reshape = event => { aspect = SHAPES[event.target.value]; changed(); };
  draw();
  return [
    el("fieldset", { class: "choice", "aria-label": "Kind of stroke" }, Object.keys(PENS).map(choice)),
    canvas, hint,
    el("div", { class: "row" }, el("label", {}, matchTone, " Match the tone"), el("label", {}, countPatches, " Count the patches")),
    el("div", { class: "row" },
      el("button", { onclick: () => { strokes.pop(); changed(); } }, "Undo"),
      el("button", { onclick: () => { strokes = []; matchTone.checked = false; changed(); } }, "Clear"),
      el("button", { onclick: () => download("sketch.json", new Blob([JSON.stringify(sketch())])) }, "Save"),
      el("select", { "aria-label": "Shape of the picture", onchange: reshape }, Object.keys(SHAPES).map(name => el("option", {}, name)))),
  ];
}
