"""A second device that computes on the CPU and, as a GPU does, refuses to mix with it.

Installing it changes torch for good, so it runs in a process of its own.
"""

import sys
from contextlib import nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "simulated"
aten = torch.ops.aten

_COPIES = {aten.copy_.default, aten._copy_from.default, aten._to_copy.default}
# A GPU's tensor may be indexed by the CPU's, but not the other way round.
_INDEXING = {aten.index.Tensor, aten.index_put.default, aten.index_put_.default}
_INDEXING |= {aten._index_put_impl_.default}
_ON_THE_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_registrations = []


def install():
    _setup_privateuseone_for_python_backend(NAME)
    # Autocast and checkpointing ask a device for these.
    module = getattr(torch, NAME)
    module.get_amp_supported_dtype = lambda: [torch.bfloat16, torch.float16]
    module.get_rng_state = lambda *_: torch.get_rng_state()
    module.set_rng_state = lambda *_: None
    module.device = lambda _: nullcontext()
    # The mode sees nearly everything. torch.tensor() goes round it, straight to these kernels.
    kernels = torch.library.Library("aten", "IMPL")
    for name in ("empty.memory_format", "empty_strided.default"):
        packet, overload = name.split(".")
        op = getattr(getattr(aten, packet), overload)
        kernels.impl(op, lambda *a, op=op, **k: _run(op, a, k), "PrivateUse1")
    kernels.impl(
        "_copy_from",
        lambda src, dst, _=False: _run(aten.copy_.default, (dst, src), {}),
        "PrivateUse1",
    )
    _registrations.append(kernels)
    torch.autograd.set_multithreading_enabled(False)
    _Everything().__enter__()


class _Everything(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        try:
            return _run(op, args, kwargs or {})
        except Exception as error:
            # Inside a backward pass, an error on this device aborts the process without a word.
            print(f"{op}: {error}", file=sys.stderr)
            raise


def _is_ours(tensor):
    return tensor.device.type == NAME


def _run(op, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    asked = kwargs.get("device")
    if not (any(map(_is_ours, tensors)) or (asked and asked.type == NAME)):
        return op(*args, **kwargs)
    _refuse_a_mix(op, args, kwargs, tensors)

    hosts = {id(each): _on_host(each) for each in tensors}
    args, kwargs = tree_map_only(torch.Tensor, lambda each: hosts[id(each)], (args, kwargs))
    result = op(*args, **kwargs | ({"device": torch.device("cpu")} if asked else {}))
    if asked and asked.type != NAME:
        return result
    given = {id(hosts[id(each)]): each for each in tensors}
    return tree_map_only(torch.Tensor, lambda each: _back(each, given), result)


def _refuse_a_mix(op, args, kwargs, tensors):
    if op in _COPIES:
        return
    indices = args[1] if op in _INDEXING and _is_ours(args[0]) else ()
    strays = [t for t in tensors if not _is_ours(t) and t.ndim and not any(t is i for i in indices)]
    writes_to_a_number = op._schema.is_mutable and not _is_ours(tensors[0])
    if strays or writes_to_a_number or kwargs.get("generator"):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {op}")


def _on_host(tensor):
    if not _is_ours(tensor):
        return tensor
    layout = (tensor.storage_offset(), tensor.shape, tensor.stride())
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().host, *layout)


def _back(result, given):
    """A result as the device's tensor. One that was changed in place, or a view, stays so."""
    layout, memory = (
        (result.shape, result.stride(), result.storage_offset()),
        result.untyped_storage(),
    )
    if (own := given.get(id(result))) is not None:
        if _is_ours(own) and (own.shape, own.stride()) != layout[:2]:
            aten.as_strided_.default.redispatch(_ON_THE_CPU, own, *layout)
        return own
    own = torch._C._acc.create_empty_tensor((0,), result.dtype)
    storage = torch._C._construct_storage_from_data_pointer(
        memory.data_ptr(), own.device, memory.nbytes()
    )
    storage.host = memory
    aten.set_.source_Storage_storage_offset.redispatch(
        _ON_THE_CPU, own, storage, layout[2], *layout[:2]
    )
    return own
