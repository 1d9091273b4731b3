// A canvas to write one character on. Gradio runs this with `element` as the pad's root.
const canvas = element.querySelector("canvas");
const ink = canvas.getContext("2d");
const strokes = [];
let pen = 20;

function redraw() {
  ink.clearRect(0, 0, canvas.width, canvas.height);
  Object.assign(ink, { lineWidth: pen, lineCap: "round", lineJoin: "round" });
  for (const stroke of strokes) {
    ink.beginPath();
    ink.moveTo(stroke[0][0] - 0.1, stroke[0][1]); // so that a tap leaves a dot
    for (const [x, y] of stroke) ink.lineTo(x, y);
    ink.stroke();
  }
}

function extend(event) {
  const scale = canvas.width / canvas.clientWidth;
  strokes.at(-1)?.push([event.offsetX * scale, event.offsetY * scale]);
  redraw();
}

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  strokes.push([]);
  extend(event);
});
canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && extend(event));
canvas.keep = (count) => (strokes.splice(count), redraw());
canvas.setPen = (width) => ((pen = width), redraw());
