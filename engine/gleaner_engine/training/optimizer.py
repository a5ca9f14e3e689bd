"""The optimiser of small networks: Muon for their hidden kernels, and Adam for the rest."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.1
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_ADAM = ("step", "exp_avg", "exp_avg_sq")


class Optimizer:
    """torch's own Muon always computes in bf16, which is slow where the processor lacks it."""

    def __init__(self, kernels: Sequence[Tensor], biases: Sequence[Tensor], precision: torch.dtype) -> None:
        self._hidden = kernels[:-1]
        self._momenta = [torch.zeros_like(kernel) for kernel in self._hidden]
        self._adam = torch.optim.Adam([kernels[-1], *biases], betas=(0.9, 0.98), fused=True)
        self._parameters = [*kernels, *biases]
        self._precision = precision

    def state(self) -> list[Tensor]:
        """The parameters, and all that it has learned about them in at least one step."""
        adam = self._adam.state_dict()["state"]
        return [*self._parameters, *self._momenta, *(own[name] for own in adam.values() for name in _ADAM)]

    def restore(self, state: Sequence[Tensor]) -> None:
        rest = iter(state)
        with torch.no_grad():
            for own in (*self._parameters, *self._momenta):
                own.copy_(next(rest))
        adam = self._adam.state_dict()
        for index in adam["param_groups"][0]["params"]:
            own_state = {name: next(rest) for name in _ADAM}
            adam["state"][index] = own_state | {"step": own_state["step"].squeeze()}
        self._adam.load_state_dict(adam)

    def take_gradient(self, losses: Iterable[Tensor]) -> None:
        """Of their sum. Each one's graph is freed before the next is asked for."""
        for parameter in self._parameters:
            parameter.grad = None
        for loss in losses:
            torch.autograd.backward(loss)

    def step(self, learning_rate: float) -> None:
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        with torch.no_grad():
            for kernel, momentum in zip(self._hidden, self._momenta, strict=True):
                assert kernel.grad is not None
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                direction = kernel.grad.lerp_(momentum, _MOMENTUM).flatten(1).to(self._precision)
                size = 0.2 * max(direction.shape) ** 0.5  # Steps about as large as Adam's.
                kernel.mul_(1 - learning_rate * _WEIGHT_DECAY)
                kernel.sub_(_orthogonalised(direction).view_as(kernel), alpha=learning_rate * size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one, so that no direction is learned last."""
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
