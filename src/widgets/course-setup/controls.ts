import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import type { ThumbnailLoader } from "../../core/slides/slide-image";
import type { ListField, Mapping, MappingField, MappingRow, TextField } from "./types";

/** Create a menu whose first entry stands for the empty value. */
function createSelect(
  ariaLabel: string,
  placeholder: string,
  options: string[],
  value: string,
  onChange: (value: string) => void,
): HTMLSelectElement {
  const select = h("select", "lector-control", { ariaLabel });
  select.append(h("option", "", { value: "" }, placeholder));
  // A saved value that is no longer an option stays visible, so that it can be changed.
  for (const option of new Set([...options, value].filter(Boolean))) {
    select.append(h("option", "", { value: option }, option));
  }
  select.value = value;
  select.onchange = () => onChange(select.value);
  return select;
}

export function createTextControl(field: TextField, onChange: (value: string) => void): Node[] {
  if (field.control === "select") {
    return [createSelect(field.label, field.placeholder, field.options, field.value, onChange)];
  }
  const [input, datalist] = createInput(field);
  input.value = field.value;
  input.oninput = () => onChange(input.value.trim());
  const buttons = createSuggestionButtons(field.suggestions, (suggestion) => {
    input.value = suggestion;
    onChange(suggestion);
  });
  return [input, datalist, ...buttons];
}

/** Create a list of removable values, with an input that adds one. */
export function createListControl(field: ListField, onChange: (values: string[]) => void): Node[] {
  const values = new Set(field.value);
  const labels = new Map(Object.entries(field.labels ?? {}));
  const getLabel = (value: string) => labels.get(value) ?? value;
  const [input, datalist] = createInput(field, labels);
  const chips = h("span", "lector-setup-inline");
  const suggestions = h("span", "lector-setup-inline");
  // Text that was typed but not yet added is saved too.
  const notify = () => onChange([...new Set([...values, input.value.trim()])].filter(Boolean));
  const renderValues = () => {
    setChildren(chips, ...[...values].map(createChip));
    const unused = field.suggestions.filter((suggestion) => !values.has(suggestion));
    const formatLabel = (value: string) => `+ ${getLabel(value)}`;
    setChildren(suggestions, ...createSuggestionButtons(unused, addValue, formatLabel));
  };
  const commitChange = () => {
    renderValues();
    notify();
    input.focus();
  };
  const addValue = (value: string) => {
    values.add(value);
    commitChange();
  };
  const createChip = (value: string) => {
    const onclick = () => {
      values.delete(value);
      commitChange();
    };
    const remove = h("button", "", { type: "button", ariaLabel: `Remove ${value}`, onclick }, "×");
    return h("span", "lector-chip", h("span", "lector-clip", getLabel(value)), remove);
  };
  input.oninput = notify;
  input.onkeydown = (event) => {
    const value = input.value.trim();
    if (event.key !== "Enter" || event.isComposing || !value) return;
    event.preventDefault();
    input.value = "";
    addValue(value);
  };
  renderValues();
  return [chips, input, datalist, suggestions];
}

function createInput(
  field: TextField | ListField,
  labels?: Map<string, string>,
): [HTMLInputElement, HTMLDataListElement] {
  const options = field.options.map((value) => h("option", "", { value }, labels?.get(value)));
  const id = `lector-options-${Math.random().toString(36).slice(2)}`;
  const { label: ariaLabel, placeholder } = field;
  const input = h("input", "lector-control", { ariaLabel, placeholder, spellcheck: false });
  input.setAttribute("list", id);
  return [input, h("datalist", "", { id }, ...options)];
}

function createSuggestionButtons(
  suggestions: string[],
  onChoose: (suggestion: string) => void,
  formatLabel = (suggestion: string) => suggestion,
): HTMLElement[] {
  return suggestions.map((suggestion) => {
    const properties = { type: "button" as const, onclick: () => onChoose(suggestion) };
    return h(
      "button",
      "lector-control lector-setup-suggestion",
      properties,
      formatLabel(suggestion),
    );
  });
}

/** Create a row for each key. Where the values are decks, likely ones are shown as thumbnails. */
export function createMappingControl(
  field: MappingField,
  thumbnails: ThumbnailLoader,
  onChange: (mapping: Mapping) => void,
): Node[] {
  const mapping = new Map(Object.entries(field.value));
  const covers = new Map(field.covers.map((cover) => [cover.material, cover]));

  const createRow = (row: MappingRow) => {
    const coverList = h("div", "lector-setup-covers");
    const buttons = new Map<string, HTMLElement>();
    const renderCovers = () => {
      const currentDeck = mapping.get(row.key) ?? row.inferred;
      for (const deck of [...row.suggestions, currentDeck ?? ""]) {
        const cover = covers.get(deck);
        if (!cover || buttons.has(deck)) continue;
        const button = thumbnails.createButton(cover, deck, () => setValue(deck));
        button.type = "button";
        buttons.set(deck, coverList.appendChild(button));
      }
      for (const [deck, button] of buttons) {
        button.ariaPressed = String(deck === currentDeck);
        button.hidden = deck !== currentDeck && !row.suggestions.includes(deck);
      }
    };
    const setValue = (value: string) => {
      if (value) mapping.set(row.key, value);
      else mapping.delete(row.key);
      select.value = value;
      renderCovers();
      onChange(Object.fromEntries(mapping));
    };
    const placeholder = row.inferred ? `Matched: ${row.inferred}` : field.placeholder;
    const value = mapping.get(row.key) ?? "";
    const select = createSelect(row.key, placeholder, field.options, value, setValue);
    renderCovers();
    const label = h("b", "lector-clip", { title: row.key }, row.key);
    const key = h("div", "", label, h("span", "lector-note", row.detail), select);
    return { row, setValue, element: h("div", "lector-setup-mapping", key, coverList) };
  };

  const rows = field.rows.map(createRow);
  const getGuessableRows = () =>
    rows.filter(({ row }) => row.suggestions.length && !mapping.has(row.key));
  const onclick = () => {
    for (const { row, setValue } of getGuessableRows()) {
      // One deck is never guessed for two materials.
      const usedDecks = new Set(mapping.values());
      setValue(row.suggestions.find((deck) => !usedDecks.has(deck)) ?? "");
    }
  };
  const guess = createButton("Use the best guesses", { type: "button", onclick });
  const list = h("div", "lector-setup-mappings", ...rows.map(({ element }) => element));
  const samples = Object.entries(field.samples ?? {});
  if (samples.length) return [list, createSampleTable(samples)];
  return getGuessableRows().length ? [guess, list] : [list];
}

/** Create a table with a row for each of a log's columns: its heading and a few of its values. */
function createSampleTable(samples: [string, string[]][]): HTMLElement {
  const rows = samples.map(([heading, values]) =>
    h("tr", "", h("th", "", { scope: "row" }, heading), ...values.map((v) => h("td", "", v))),
  );
  const caption = h("caption", "lector-note", "Sample values");
  return h("table", "lector-setup-samples", caption, h("tbody", "", ...rows));
}
