"""A network as it was at one moment: to see whether it has been changed, and to put it back."""

from inspect import getattr_static
from typing import Any

import torch
from torch import Tensor, nn

_REGISTERS = {
    "_modules": "replaced a layer",
    "_parameters": "replaced a weight",
    "_buffers": "replaced a buffer",
    **dict.fromkeys(
        ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"),
        "left a hook",
    ),
}


class Snapshot:
    def __init__(self, *holders: object) -> None:
        """Each holder is a module, or an object with modules among its attributes."""
        found = (each for holder in holders for each in (holder, *vars(holder).values()))
        layers = {
            layer for each in found if isinstance(each, nn.Module) for layer in each.modules()
        }
        self._attributes = [_Attributes(each) for each in (*holders, *layers)]
        self._structures = {layer: _structure(layer) for layer in layers}
        self._forwards = {type(layer): vars(type(layer)).get("forward") for layer in layers}
        tensors = {tensor for layer in layers for tensor in _tensors(layer)}
        self._values = {
            tensor: (tensor.detach().clone(), tensor.requires_grad) for tensor in tensors
        }

    def harm(self) -> str | None:
        """What has been done to it, such as "left a hook". Plain attributes do not count."""
        for layer, then in self._structures.items():
            for deed, now in zip(then, _structure(layer), strict=True):
                if deed != now:
                    return deed[0]
        changed = any(not _same(tensor, then) for tensor, (then, _) in self._values.items())
        return "changed a weight or a buffer" if changed else None

    def restore(self) -> None:
        for attributes in self._attributes:
            attributes.restore()
        for cls, forward in self._forwards.items():
            if forward and vars(cls)["forward"] is not forward:
                cls.forward = forward
        for tensor, (then, requires_grad) in self._values.items():
            if not _same(tensor, then):
                tensor.data = then
            if tensor.is_leaf:
                tensor.requires_grad_(requires_grad).grad = None


class _Attributes:
    """An object's class and attributes, with the content of those that are containers."""

    def __init__(self, owner: object) -> None:
        self._owner, self._class, attributes = owner, type(owner), vars(owner)
        containers = [each for each in attributes.values() if isinstance(each, dict | list | set)]
        self._contents: list[Any] = [(each, each.copy()) for each in (attributes, *containers)]

    def restore(self) -> None:
        object.__setattr__(self._owner, "__class__", self._class)
        for container, content in self._contents:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(content)


def _structure(layer: nn.Module) -> list[tuple[str, object]]:
    forward = getattr_static(layer, "forward")
    return [
        ("left a layer in training mode", layer.training),
        # Putting a method back leaves it bound, as an attribute of the layer.
        ("replaced a forward method", getattr(forward, "__func__", forward)),
        *(
            (deed, [(key, id(each)) for key, each in register.items()])
            for name, deed in _REGISTERS.items()
            if isinstance(register := getattr(layer, name), dict)
        ),
    ]


def _tensors(layer: nn.Module) -> list[Tensor]:
    plain = [each for each in vars(layer).values() if isinstance(each, Tensor)]
    return [*layer.parameters(recurse=False), *layer.buffers(recurse=False), *plain]


def _same(tensor: Tensor, then: Tensor) -> bool:
    if (tensor.dtype, tensor.shape, tensor.device) != (then.dtype, then.shape, then.device):
        return False
    if tensor.layout != torch.strided:
        tensor, then = tensor.to_dense(), then.to_dense()
    return torch.equal(tensor, then) or torch.allclose(tensor, then, 0, 0, equal_nan=True)
