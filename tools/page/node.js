// Node's side of tools/run.py: node node.js SETTINGS
import { boot, launch } from "./boot.js";

const { process } = /** @type {any} */ (globalThis);
const settings = JSON.parse(process.argv[2]);
try {
  if (settings.webgpu) {
    const navigator = { userAgent: "Node.js", gpu: (await import("webgpu")).create([]) };
    Object.defineProperty(globalThis, "navigator", { value: navigator, configurable: true });
  }
  const pyodide = await boot(settings);
  process.exitCode = await launch(pyodide, settings.argv);
} catch (error) {
  // Left uncaught, Node would print the whole of Pyodide's one-line source.
  console.error(String(error));
  process.exitCode = 1;
}
// A GPU device would keep Node alive.
process.stdout.write("", () => process.exit());
