/// <reference lib="esnext.disposable" />
/// <reference lib="esnext.float16" />
import type { PyodideInterface } from "pyodide";
import type { BridgeApi } from "./bridge.js";

export type * from "./bridge.js";

/**
 * Install NumPy and the wheel, so that Python can `import bridge`, and give `bridge.js_api()`.
 * A copy that is already installed is kept. NumPy is unchanged until `bridge.install()`.
 */
export function loadBridge(pyodide: PyodideInterface): Promise<BridgeApi>;
