"""The user's choices about routing."""

from typing import NamedTuple

# Under these sizes, getting to a backend costs more than it saves. The first is for calls that C
# can hand to the kernel itself, and the second for those that Python must plan.
MIN_LOOP_FLOPS = 2048.0
MIN_PLANNED_FLOPS = 131072.0


class Policy(NamedTuple):
    backend: str = "auto"
    min_loop_flops: float = MIN_LOOP_FLOPS
    min_planned_flops: float = MIN_PLANNED_FLOPS
    strict: bool = False
    verify: bool = False
    suspend: bool = True

    @property
    def is_choosy(self) -> bool:
        """Whether NumPy keeps the products, of any size, that it is as fast at."""
        return self.backend == "auto" and self.min_planned_flops > 0
