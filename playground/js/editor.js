// The editor, which can point at the line that failed.
import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { basicSetup, EditorView } from "codemirror";

export class Editor {
  #view;

  /**
   * @param {HTMLElement} parent
   * @param {() => void} onEdit for changes by the user, not by `code =`
   */
  constructor(parent, onEdit) {
    const extensions = [
      basicSetup,
      python(),
      EditorView.lineWrapping,
      indentUnit.of("    "),
      EditorView.contentAttributes.of({ "aria-label": "Python code" }),
      EditorView.updateListener.of(({ docChanged, transactions }) => {
        if (docChanged && !transactions.some((each) => each.isUserEvent("load"))) onEdit();
      }),
    ];
    this.#view = new EditorView({ parent, extensions });
  }

  get code() {
    return this.#view.state.doc.toString();
  }

  set code(insert) {
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, userEvent: "load", scrollIntoView: true });
    this.blame(null, "");
  }

  /**
   * @param {number | null} number the line's, or null to clear the mark
   * @param {string} message
   */
  blame(number, message) {
    const { state } = this.#view;
    if (!number || number > state.doc.lines) return this.#view.dispatch(setDiagnostics(state, []));
    const { from, to } = state.doc.line(number);
    const marked = setDiagnostics(state, [{ from, to, message, severity: "error" }]);
    this.#view.dispatch(marked, { effects: EditorView.scrollIntoView(from) });
  }
}
