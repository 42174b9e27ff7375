// Each exhibit carries its table as JSON, with numbers unrounded, for copying and for CSV.

// As in tables/cells.py: an apostrophe goes before any text that a spreadsheet would run.
const FORMULA = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const SIGNED_NUMBER = /^[+-](?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]?\d+)?%?$/;

function sheetCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = FORMULA.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
  // Every separator is quoted, since a spreadsheet may split on any of them and bare a formula.
  return /^'|[,;\t"\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const sheetText = (rows, separator) =>
  rows.map((row) => `${row.map(sheetCell).join(separator)}\r\n`).join("");

function download(name, blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  // The browser may still be asking where to save it.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

for (const exhibit of all("[data-sheet]")) {
  const rows = () => JSON.parse(exhibit.dataset.sheet);
  const tools = exhibit.querySelector(":scope > .take");
  tools.querySelector('[value="csv"]').addEventListener("click", () => {
    // Without the byte order mark, Excel reads the file in a legacy encoding.
    const file = new Blob(["\ufeff", sheetText(rows(), ",")], { type: "text/csv;charset=utf-8" });
    download(`${exhibit.dataset.name}.csv`, file);
  });
  tools.querySelector('[value="copy"]').addEventListener("click", async () => {
    const said = tools.querySelector("output");
    try {
      await navigator.clipboard.writeText(sheetText(rows(), "\t"));
      said.textContent = "Copied. Paste it into a spreadsheet.";
    } catch {
      said.textContent = "The browser does not allow copying here. Download the CSV.";
    }
  });
}
