// Figures are laid out in HTML, so that their text keeps its size on any screen. To save one, its
// boxes, shapes and lines of text are traced into plain SVG, which slide and drawing programs open.
{
  const SVG = "http://www.w3.org/2000/svg";
  const MARGIN = 16;
  // Browsers refuse a canvas beyond about this many pixels, or this long a side.
  const [MOST_PIXELS, LONGEST_SIDE] = [16e6, 16e3];
  const SHAPE_STYLES = [
    "display", "fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin",
    "opacity", "vector-effect",
  ];
  const round = (value) => (typeof value === "number" ? Math.round(value * 100) / 100 : value);

  function shape(name, attributes) {
    const element = document.createElementNS(SVG, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, round(value));
    return element;
  }

  // Many programs ignore rgba() in SVG, so opacity is given apart. Null if there is no colour.
  function paint(kind, colour) {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
    return alpha ? { [kind]: `rgb(${red},${green},${blue})`, [`${kind}-opacity`]: alpha } : null;
  }

  function* traceBox(element, style) {
    const { x, y, width, height, right, bottom } = element.getBoundingClientRect();
    const [fill, corner] = [paint("fill", style.backgroundColor), style.borderTopLeftRadius];
    const rx = Math.min(corner.endsWith("%") ? width : parseFloat(corner), width / 2, height / 2);
    if (fill) yield shape("rect", { x, y, width, height, rx, ...fill });
    const sides = { Top: [x, y, right, y], Bottom: [x, bottom, right, bottom], Left: [x, y, x, bottom], Right: [right, y, right, bottom] };
    for (const [side, [x1, y1, x2, y2]] of Object.entries(sides)) {
      const thickness = parseFloat(style[`border${side}Width`]);
      const stroke = thickness && paint("stroke", style[`border${side}Color`]);
      if (!stroke) continue;
      stroke["stroke-width"] = thickness;
      if (rx) return yield shape("rect", { x, y, width, height, rx, fill: "none", ...stroke });
      yield shape("line", { x1, y1, x2, y2, ...stroke });
    }
  }

  // The lines into which the browser broke a text.
  function linesOf(node) {
    const [range, lines, style] = [new Range(), [], getComputedStyle(node.parentElement)];
    let offset = 0;
    for (const letter of node.data) {
      range.setStart(node, offset);
      range.setEnd(node, (offset += letter.length));
      const box = range.getClientRects()[0];
      if (!box?.width && !box?.height) continue;
      const line = lines.at(-1);
      if (line && Math.abs(line.box.top - box.top) < 4) line.text += letter;
      else if (letter.trim()) lines.push({ text: letter, left: box.left, right: box.right, box, style });
      if (letter.trim()) {
        const last = lines.at(-1);
        [last.left, last.right] = [Math.min(last.left, box.left), Math.max(last.right, box.right)];
      }
    }
    return lines;
  }

  // Runs that follow each other on a line become one text, so that they move along in another font.
  function joined(runs) {
    const lines = [];
    for (const run of runs) {
      const last = lines.at(-1)?.at(-1);
      const gap = last && Math.abs(last.box.bottom - run.box.bottom) < 5 ? run.left - last.right : Infinity;
      if (gap > -1 && gap < 8) lines.at(-1).push({ ...run, space: gap > 2 ? " " : "" });
      else lines.push([{ ...run, space: "" }]);
    }
    return lines;
  }

  const fontOf = ({ fontSize, fontWeight, color }) =>
    ({ "font-size": parseFloat(fontSize), "font-weight": fontWeight > 500 ? "bold" : "normal", ...paint("fill", color) });

  // A line keeps its width where the program allows, and else grows away from its neighbours.
  function traceLine(runs) {
    const [{ left, box, style }, { right }] = [runs[0], runs.at(-1)];
    const texts = runs.map(({ text, space }) => space + text.replace(/\s+/g, " ").trim());
    // LibreOffice can only anchor a line of one font at its end or its middle.
    const plain = new Set(runs.map((run) => JSON.stringify(fontOf(run.style)))).size === 1;
    const [anchor, x] = (plain && { right: ["end", right], center: ["middle", (left + right) / 2] }[style.textAlign]) || ["start", left];
    // The baseline lies about a third of the font's size below the middle of a line.
    const y = box.top + box.height / 2 + parseFloat(style.fontSize) / 3;
    const width = { textLength: right - left, lengthAdjust: "spacingAndGlyphs" };
    const line = shape("text", { x, y, "text-anchor": anchor, ...width, ...fontOf(style) });
    const spans = runs.map((run, n) => Object.assign(shape("tspan", fontOf(run.style)), { textContent: texts[n] }));
    line.append(...(plain ? [texts.join("")] : spans));
    line.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:space", "preserve");
    return line;
  }

  function traceSvg(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const copy = element.cloneNode(true);
    const copies = all("*", copy);
    all("*", element).forEach((part, place) => {
      const style = getComputedStyle(part);
      for (const name of SHAPE_STYLES) copies[place].setAttribute(name, style.getPropertyValue(name));
    });
    for (const [key, value] of Object.entries({ x, y, width, height, overflow: "visible" })) {
      copy.setAttribute(key, round(value));
    }
    return copy;
  }

  function* trace(node) {
    if (node instanceof Text) return yield* linesOf(node);
    if (!(node instanceof Element) || node.matches(".take") || !node.checkVisibility()) return;
    if (node instanceof SVGElement) return yield traceSvg(node);
    yield* traceBox(node, getComputedStyle(node));
    for (const child of node.childNodes) yield* trace(child);
  }

  function drawing(figure) {
    figure.classList.add("tracing");
    const box = figure.getBoundingClientRect();
    const [x, y] = [box.x - MARGIN, box.y - MARGIN];
    const bottom = figure.querySelector(":scope > .take").getBoundingClientRect().top;
    const [width, height] = [figure.scrollWidth + 2 * MARGIN, Math.ceil(bottom - y) + MARGIN];
    const font = getComputedStyle(figure).fontFamily;
    const svg = shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": font });
    const group = shape("g", { transform: `translate(${round(-x)} ${round(-y)})` });
    svg.append(shape("rect", { width, height, fill: "#fff" }), group);
    const parts = [...trace(figure)];
    group.append(...parts.filter((part) => part instanceof Element));
    group.append(...joined(parts.filter((part) => !(part instanceof Element))).map(traceLine));
    figure.classList.remove("tracing");
    return { text: new XMLSerializer().serializeToString(svg), width, height };
  }

  async function picture({ text, width, height }) {
    const image = new Image();
    image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
    await image.decode();
    const scale = Math.min(2, Math.sqrt(MOST_PIXELS / width / height), LONGEST_SIDE / Math.max(width, height));
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [width * scale, height * scale];
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }

  for (const figure of all("figure.exhibit")) {
    const [name, tools] = [figure.dataset.name, figure.querySelector(":scope > .take")];
    tools.querySelector('[value="svg"]').addEventListener("click", () => {
      download(`${name}.svg`, new Blob([drawing(figure).text], { type: "image/svg+xml" }));
    });
    tools.querySelector('[value="png"]').addEventListener("click", async () => {
      download(`${name}.png`, await picture(drawing(figure)));
    });
  }
}
