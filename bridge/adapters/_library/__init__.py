"""What the adapters for TF.js and ONNX Runtime Web have in common."""
