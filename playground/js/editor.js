// The editor, which can point at the line that failed.
import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { basicSetup, EditorView } from "codemirror";

export class Editor {
  #view;
  #parent;
  #extensions;

  /**
   * @param {HTMLElement} parent
   * @param {() => void} onEdit for changes by the user, not by `code =`
   */
  constructor(parent, onEdit) {
    this.#extensions = [
      basicSetup,
      python(),
      EditorView.lineWrapping,
      indentUnit.of("    "),
      EditorView.contentAttributes.of({ "aria-label": "Python code" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onEdit()),
    ];
    this.#parent = parent;
    this.#view = new EditorView({ parent });
  }

  get code() {
    return this.#view.state.doc.toString();
  }

  /** With a new history, so that undoing never reaches other code. */
  set code(doc) {
    this.#view.destroy();
    this.#view = new EditorView({ parent: this.#parent, doc, extensions: this.#extensions });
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
    this.#view.dispatch(marked);
    // Only the editor scrolls, since on a phone the page is showing the traceback.
    const { scrollDOM } = this.#view;
    scrollDOM.scrollTop = this.#view.lineBlockAt(from).top - scrollDOM.clientHeight / 2;
  }
}
