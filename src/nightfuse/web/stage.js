// Zooming and panning both sides of the wipe together: wheel, drag and pinch.
function createStage(frame) {
  const MAX_ZOOM = 40;
  const pointers = new Map();
  let zoom = 1, x = 0, y = 0;

  function move(factor, atX = frame.clientWidth / 2, atY = frame.clientHeight / 2, byX = 0, byY = 0) {
    const next = Math.min(MAX_ZOOM, Math.max(1, zoom * factor));
    const inside = (offset, length) => Math.min(0, Math.max(length * (1 - next), offset));
    x = inside(atX - ((atX - x) * next) / zoom + byX, frame.clientWidth);
    y = inside(atY - ((atY - y) * next) / zoom + byY, frame.clientHeight);
    zoom = next;
    frame.style.setProperty("--view", `translate(${x}px, ${y}px) scale(${zoom})`);
    frame.classList.toggle("close", zoom > 4);
  }

  function position(event) {
    const box = frame.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  frame.addEventListener("wheel", (event) => {
    event.preventDefault();
    move(Math.exp(-event.deltaY / 400), ...position(event));
  });
  frame.addEventListener("pointerdown", (event) => {
    if (event.target.closest("input, select, button")) return;
    frame.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, position(event));
  });
  frame.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = pointers.get(event.pointerId), now = position(event);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    if (other) move(apart(now) / apart(before), ...other);
    else move(1, 0, 0, now[0] - before[0], now[1] - before[1]);
    pointers.set(event.pointerId, now);
  });
  frame.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  return { zoomBy: (factor) => move(factor), fit: () => move(0) };
}
