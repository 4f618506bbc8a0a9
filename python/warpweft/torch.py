"""Kernels as functions that PyTorch's autograd goes through."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch  # type: ignore[import-not-found, unused-ignore]

from warpweft._errors import ArgumentError
from warpweft._native import Device, Grid, Kernel
from warpweft._records import Parameter

__all__ = ["function"]


class _Launch(NamedTuple):
    kernel: Kernel
    grid: Any
    device: Device | str | None
    parameters: dict[str, Parameter]
    tensor_names: list[str]
    others: dict[str, object]

    def outputs(self) -> list[str]:
        return [name for name, it in self.parameters.items() if it.is_written and name in self.tensor_names]

    def kind(self, name: str) -> str | None:
        return self.parameters[name].kind if name in self.parameters else None


def function(kernel: Kernel) -> Callable[..., Any]:
    """The kernel as a function of the same arguments, which changes none of its tensors.

    It returns a new tensor for each one that the kernel writes, in the order of the source, and a tuple if there are
    several. Any tensor of floats has a gradient: a buffer, a texture or a constant.
    """

    def call(grid: int | tuple[int, ...] | Grid, device: Device | str | None = None, /, **arguments: Any) -> Any:
        parameters = kernel.parameters()
        if device is None and isinstance(arguments.get("device"), Device | str):
            device = arguments.pop("device")
        choices = {name: value for name, value in arguments.items() if _is_choice(parameters.get(name), value)}
        if choices:
            parameters = kernel.parameters(**choices)
        tensors = {name: it for name, it in arguments.items() if torch.is_tensor(it)}
        others = {name: it for name, it in arguments.items() if name not in tensors}
        for name, value in {**others, **choices}.items():
            if torch.is_grad_enabled() and _requires_grad(value):
                raise ArgumentError(f"`{name}` would get no gradient: only a whole buffer, texture or constant does")
        launch = _Launch(kernel, grid, device, parameters, list(tensors), others)
        apply: Callable[..., Any] = _Function.apply
        outputs = apply(launch, torch.is_grad_enabled(), *tensors.values())
        return outputs[0] if len(outputs) == 1 else outputs

    return call


def _is_choice(parameter: Parameter | None, value: object) -> bool:
    """Whether an argument is a function constant or a keyword."""
    return parameter.kind == "function_constant" if parameter else isinstance(value, bool)


def _requires_grad(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_requires_grad, value.values() if isinstance(value, dict) else value))
    return bool(torch.is_tensor(value) and value.requires_grad)


class _Function(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(context: Any, launch: _Launch, wants_grad: bool, *tensors: Any) -> tuple[Any, ...]:
        outputs, arguments, storages = launch.outputs(), {}, set()
        for name, tensor in zip(launch.tensor_names, tensors, strict=True):
            storage = tensor.untyped_storage().data_ptr()
            if launch.kind(name) == "constant":
                arguments[name] = tensor.tolist()
            elif name in outputs or storage in storages:
                # Autograd adds up the gradients of one tensor's uses, so the tape must see them apart.
                arguments[name] = tensor.detach().clone(memory_format=torch.contiguous_format)
            else:
                arguments[name] = tensor.detach()
                storages.add(storage)
        needed = zip(launch.tensor_names, context.needs_input_grad[2:], strict=True)
        tracked = [name for name, is_needed in needed if is_needed and wants_grad]
        context.tape = launch.kernel._launch(launch.grid, launch.device, tracked, {**arguments, **launch.others})
        context.launch, context.tracked = launch, tracked
        context.shapes = {name: (it.shape, it.dtype, it.device) for name, it in zip(arguments, tensors, strict=True)}
        # The tape reads these again, so autograd must refuse a later change of them.
        kept = zip(launch.tensor_names, tensors, strict=True)
        context.save_for_backward(*[it for name, it in kept if name not in outputs and launch.kind(name) != "constant"])
        context.set_materialize_grads(False)
        return tuple(arguments[name].detach() for name in outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator, unused-ignore]
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        launch, _unchanged = context.launch, context.saved_tensors

        def dtype_of(name: str) -> Any:
            return torch.float32 if launch.kind(name) == "texture" else context.shapes[name][1]

        given = zip(launch.outputs(), gradients, strict=True)
        seeds = {name: it.detach().to(dtype_of(name)).contiguous() for name, it in given if it is not None}
        constants = [name for name in context.tracked if launch.kind(name) == "constant"]
        results = {
            name: torch.zeros(shape, dtype=dtype_of(name), device=device)
            for name, (shape, _, device) in context.shapes.items()
            if name in context.tracked and name not in constants
        }
        for name, numbers in zip(constants, context.tape.backward(seeds, results, constants), strict=True):
            # Where the kernel keeps each of the tensor's numbers shows when they are counted from 1.
            shape, dtype, device = context.shapes[name]
            places = context.tape.in_memory_order(name, torch.arange(1, shape.numel() + 1).reshape(shape).tolist())
            by_place = dict(zip(places, numbers, strict=False))
            flat = [by_place.get(place + 1, 0.0) for place in range(shape.numel())]
            results[name] = torch.tensor(flat, dtype=dtype, device=device).reshape(shape)
        each = [results[name].to(context.shapes[name][1]) if name in results else None for name in launch.tensor_names]
        return None, None, *each
