# A recipe for Pyodide distributions. The wheel is pure, and brings its own compiled side modules.
package:
  name: pyodide-tensor-bridge
  version: 0.1.0
  top-level:
    - bridge
source:
  path: ../..
build:
  unvendor-tests: false
requirements:
  run:
    - numpy
test:
  imports:
    - bridge
about:
  summary: NumPy on WASM SIMD and WebGPU, and tensors shared with JavaScript
  license: MIT AND BSD-3-Clause
