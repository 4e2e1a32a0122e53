# Heat spreads over a plate. Only the import is ours: it fuses each line into one loop.
import bridge.numpy as np

x = np.linspace(-1, 1, 500)
u = np.exp(-20 * (x**2 + x[:, None] ** 2))

for _ in range(200):
    u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])

print(f"The middle has cooled to {u.max():.3f}")
