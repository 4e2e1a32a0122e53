"""Whole NumPy programs with random weights. `place` puts an array where the program is to run."""

import numpy as np

LAYERS, WIDTH, HEADS, HIDDEN, WORDS, CONTEXT = DECODER_SIZES = 12, 576, 9, 1536, 32_000, 128


def _drawing(place):
    rng = np.random.default_rng(0)
    return lambda *shape: place(rng.standard_normal(shape, "f4") * shape[0] ** -0.5)


def softmax(scores):
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


class Decoder:
    """One token of a llama, whose cache is full."""

    def __init__(self, place):
        draw, head = _drawing(place), WIDTH // HEADS
        shapes = dict.fromkeys(["query", "key", "value", "out"], (WIDTH, WIDTH))
        shapes |= {"gate": (WIDTH, HIDDEN), "up": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}
        shapes |= dict.fromkeys(["keys", "values"], (HEADS, CONTEXT, head))
        self.layers = [{name: draw(*x) for name, x in shapes.items()} for _ in range(LAYERS)]
        self.words, self.cosines, self.sines = draw(WIDTH, WORDS), draw(head // 2), draw(head // 2)
        self.argument = draw(1, WIDTH)

    @staticmethod
    def _normalised(x):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    def _turned(self, x):
        half = x.shape[-1] // 2
        low, high = x[..., :half], x[..., half:]
        parts = low * self.cosines - high * self.sines, low * self.sines + high * self.cosines
        return np.concatenate(parts, -1)

    def step(self, x):
        for layer in self.layers:
            normal = self._normalised(x)
            query, key, value = (
                (normal @ layer[name]).reshape(HEADS, 1, -1) for name in ("query", "key", "value")
            )
            layer["keys"][:, -1:] = self._turned(key)
            layer["values"][:, -1:] = value
            shares = softmax(self._turned(query) @ layer["keys"].swapaxes(1, 2) / 8)
            x = x + (shares @ layer["values"]).reshape(1, WIDTH) @ layer["out"]
            normal = self._normalised(x)
            gate = normal @ layer["gate"]
            x = x + (gate / (1 + np.exp(-gate)) * (normal @ layer["up"])) @ layer["down"]
        return self._normalised(x) @ self.words


class Training:
    """One Adam step of a classifier of 128 samples, in place."""

    def __init__(self, place):
        draw, rng = _drawing(place), np.random.default_rng(1)
        self.weights = [draw(784, 512), draw(512, 256), draw(256, 10)]
        self.means, self.squares = ([np.zeros_like(w) for w in self.weights] for _ in range(2))
        self.labels = place(np.eye(10, dtype="f4")[rng.integers(10, size=128)])
        self.argument = place(rng.standard_normal((128, 784), "f4"))

    def step(self, x):
        inputs = [x]
        for weight in self.weights[:-1]:
            inputs.append(np.maximum(np.tanh(inputs[-1] @ weight), -0.5))
        shares = softmax(inputs[-1] @ self.weights[-1])
        error = (shares - self.labels) / len(x)
        for number in reversed(range(len(inputs))):
            weight, mean, square = self.weights[number], self.means[number], self.squares[number]
            below = inputs[number]
            slope = below.T @ error
            if number:
                error = error @ weight.T * (1 - below * below) * (below > -0.5)
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            weight -= 1e-4 * mean / (np.sqrt(square) + 1e-8)
        return -(self.labels * np.log(shares + 1e-9)).sum(-1)


class Stencil:
    """Ten steps of the Gray-Scott reaction on 512×512 cells, in place."""

    def __init__(self, place):
        self.food = place(np.ones((512, 512), "f4"))
        self.eater = place(np.random.default_rng(0).random((512, 512), "f4") / 4)
        self.argument = place(np.array([0.035], "f4"))

    @staticmethod
    def _laplacian(grid):
        sides = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        return sides - 4 * grid[1:-1, 1:-1]

    def step(self, feed):
        for _ in range(10):
            food, eater = self.food[1:-1, 1:-1], self.eater[1:-1, 1:-1]
            food_flow, eater_flow = self._laplacian(self.food), self._laplacian(self.eater)
            eaten = food * eater * eater
            food += 0.16 * food_flow - eaten + feed * (1 - food)
            eater += 0.08 * eater_flow + eaten - 0.1 * eater
        return self.eater.sum(0)
