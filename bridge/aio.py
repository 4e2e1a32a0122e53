"""Awaitable products. They reach the GPU without JSPI."""

from bridge.products.awaitable import dot, einsum, matmul, tensordot

__all__ = ["dot", "einsum", "matmul", "tensordot"]
