"""The parts of `bridge.adapters.onnx`."""
