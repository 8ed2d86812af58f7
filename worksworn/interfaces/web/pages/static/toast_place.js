// Keeps the toasts off the bar at the foot of a page. The bar's height and place vary, and it has the page's buttons.
const GAP_PX = 8;
const toasts = document.getElementById("toasts");

function place() {
  toasts.style.bottom = "";
  if (!toasts.firstChild) return;
  const [box, bar] = [toasts.getBoundingClientRect(), document.querySelector(".dock")?.getBoundingClientRect()];
  const overlaps = bar && box.top < bar.bottom && box.bottom > bar.top;
  if (overlaps && box.height + GAP_PX < bar.top) toasts.style.bottom = `${innerHeight - bar.top + GAP_PX}px`;
}

const observer = new ResizeObserver(place);
for (const element of [toasts, document.getElementById("main")]) observer.observe(element);
for (const type of ["scroll", "resize"]) addEventListener(type, place);
