# For Pyodide distributions. The wheel is pure, and brings its own compiled side modules.
# Its address and hash are filled in by: make recipe URL=<where you publish the wheel>
package:
  name: pyodide-tensor-bridge
  version: $version
  top-level:
    - bridge
source:
  url: $url
  sha256: $sha256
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
