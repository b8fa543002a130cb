"""PyTorch's CPU kernels, in place of those of torch_npu's that need an entry point which uncann lacks.

The other kernels are left alone, so their calls go from PyTorch to the C library with no Python between.
"""

import contextlib
import functools
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch

from uncann.npu import formats, kernels
from uncann.npu.mirrors import as_work, store

_DEVICE, _AUTOGRAD = "PrivateUse1", "AutogradPrivateUse1"
_MAY_BE_ON_HOST = ("indices", "input_lengths", "target_lengths", "lengths", "batch_sizes")
# On any other device their parts or derivatives need kernels that the CPU lacks, or float64.
_WITH_CPU_DERIVATIVES = ("aten::gru.input", "aten::lstm.input", "aten::lstm.data", "aten::lstm_cell", "aten::renorm")
# torch_npu gives a norm of any other order to a graph operator.
_ACLNN_ORDERS = (None, 0, 1, 2, 3)
_NORMS = (
    *(f"aten::norm.{each}" for each in ("Scalar", "ScalarOpt_dim", "ScalarOpt_dim_dtype", "ScalarOpt_dtype")),
    *("aten::norm.dtype_out", "aten::norm.out", "aten::linalg_vector_norm", "aten::linalg_vector_norm.out"),
)
_OFFSET_STEP = 4  # a generator's offset must be a multiple of it

counts = Counter[str]()
_libraries: dict[str, Any] = {}  # a registration lasts as long as its library


def install() -> None:
    formats.keep_to_aclnn()
    _libraries.update({name: torch.library.Library(name, "IMPL") for name in ("aten", "npu")})
    with warnings.catch_warnings(action="ignore"):  # that a kernel is overridden
        for name, missing in kernels.lacking().items():
            if (operator := kernels.operator_named(name)) is None:
                continue
            if operator.namespace == "aten":
                _replace(operator)
            elif name in formats.CASTS:
                original = torch.library.get_kernel(operator, _DEVICE)
                _register(operator, _DEVICE, functools.partial(formats.cast, original), with_keyset=True)
            else:
                _register(operator, _DEVICE, functools.partial(_refuse, name, missing))
        for operator in map(kernels.operator_named, _NORMS):
            original = torch.library.get_kernel(operator, _DEVICE)
            _register(operator, _DEVICE, functools.partial(_norm, operator, original), with_keyset=True)


def summary() -> list[str]:
    if not counts:
        return []
    listed = ", ".join(f"{name}\0({count})" for name, count in counts.most_common())
    text = f"uncann: these operators ran on PyTorch's CPU kernels, without a card's checks (calls): {listed}"
    return [line.replace("\0", " ") for line in textwrap.wrap(text, 120, subsequent_indent="  ")]


def _register(operator: Any, key: str, kernel: Callable[..., Any], *, with_keyset: bool = False) -> None:
    _libraries[operator.namespace].impl(operator, kernel, key, with_keyset=with_keyset, allow_override=True)


def _replace(operator: Any) -> None:
    """torch_npu's own derivative goes too, since it may need entry points or results that only its kernel has."""
    if operator.name() in _WITH_CPU_DERIVATIVES:
        for key in (_DEVICE, _AUTOGRAD):
            _register(operator, key, functools.partial(_by_copies, operator))
    elif operator.has_kernel_for_dispatch_key("CompositeImplicitAutograd"):
        parts = functools.partial(operator._op_dk, torch.DispatchKey.CompositeImplicitAutograd)
        for key in (_DEVICE, _AUTOGRAD):
            _register(operator, key, parts)
    else:
        _register(operator, _DEVICE, functools.partial(_on_cpu, operator))
        if operator.has_kernel_for_dispatch_key(_AUTOGRAD):
            _register(
                operator, _AUTOGRAD, torch.library.get_kernel(operator, "AutogradCPU").call_boxed, with_keyset=True
            )


def _norm(operator: Any, original: Any, keys: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if all(order in _ACLNN_ORDERS for order in arguments[1:2]):
        return original.call_boxed(keys, *arguments, **keywords)
    return _on_cpu(operator, *arguments, **keywords)


def _refuse(name: str, missing: list[str], /, *arguments: Any, **keywords: Any) -> None:
    needed = " or ".join(missing) or "one of CANN's built-in graph operators"
    raise NotImplementedError(f"torch_npu.{name.removeprefix('npu::')} needs {needed}, which uncann does not have")


def _mapped(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, list):
        return [_mapped(function, each) for each in value]
    if isinstance(value, tuple):
        return tuple(_mapped(function, each) for each in value)
    return function(value) if isinstance(value, torch.Tensor) else value


def _tensors(value: Any) -> list[torch.Tensor]:
    found = list[torch.Tensor]()
    _mapped(found.append, value)
    return found


def _by_copies(operator: Any, /, *arguments: Any) -> Any:
    """Autograd records the copies, and the parts on the CPU."""
    counts[operator._opname] += 1
    results = operator(*_mapped(torch.Tensor.cpu, arguments))
    return _mapped(lambda each: each.to(arguments[0].device), results)


def _device_of(operator: Any, given: dict[str, Any]) -> torch.device:
    """As on a card, only a scalar or a list of positions may be elsewhere."""
    placed = [(name, each) for name, value in given.items() for each in _tensors(value)]
    device: torch.device = next((each.device for _, each in placed if not each.is_cpu), None) or given["device"]
    for name, each in placed:
        if each.device != device and not (each.is_cpu and (not each.dim() or name in _MAY_BE_ON_HOST)):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {name!r} of {operator._opname} is on "
                f"{each.device}, and another on {device}"
            )
    return device


@contextlib.contextmanager
def _seeded(generator: Any) -> Iterator[None]:
    """The CPU's generator follows from this one's seed and offset, and is put back afterwards."""
    if generator.device.type == "cpu":
        raise RuntimeError("Expected a 'npu' device type for generator but found 'cpu'")
    seed, offset, state = generator.initial_seed(), generator.get_offset(), torch.get_rng_state()
    generator.set_offset(offset + _OFFSET_STEP)
    torch.default_generator.manual_seed(hash((seed, offset)))
    try:
        yield
    finally:
        torch.set_rng_state(state)


def _on_cpu(operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
    schema, npu = operator._schema, torch.get_device_module("npu")
    given = dict(zip((each.name for each in schema.arguments), arguments, strict=False)) | keywords
    counts[operator._opname] += 1
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch._C.DisableTorchFunction())
        stack.enter_context(torch._C._DisableAutocast())
        stream = npu.current_stream(device := _device_of(operator, given))
        name, handle = f"{operator._opname} (on the CPU)", stream.npu_stream
        # In a capture the generator would refuse first, and not by the operator's name.
        if torch.Tag.nondeterministic_seeded in operator.tags and not npu.is_current_stream_capturing():
            stack.enter_context(_seeded(given.get("generator") or npu.default_generators[stream.device.index]))
        on_host, results = _compute(operator, given, len(arguments), name, handle)

        pairs = list[tuple[torch.Tensor, torch.Tensor]]()
        for out in (each.name for each in schema.arguments if each.is_out):
            pairs += zip(_tensors(given[out]), _tensors(on_host[out]), strict=True)
        for target, values in pairs:
            if target.shape != values.shape:
                target.resize_(values.shape)
        originals = {
            id(one): other for one, other in zip(*map(_tensors, ([*on_host.values()], [*given.values()])), strict=True)
        }

        def placed(values: torch.Tensor) -> torch.Tensor:
            if schema.is_mutable and id(values) in originals:
                return originals[id(values)]
            pairs.append((torch.empty(values.shape, dtype=values.dtype, device=device), values))
            return pairs[-1][0]

        results = _mapped(placed, results)
        store(name, handle, pairs)
        if torch.Tag.dynamic_output_shape in operator.tags and schema.name != "aten::index":
            stream.synchronize()  # as the host must, to learn the shape
        return results


def _compute(operator: Any, given: dict[str, Any], count: int, name: str, handle: int) -> tuple[dict[str, Any], Any]:
    """The arguments on the CPU, and the results. The first `count` arguments are positional."""
    declared, on_host = {each.name: each for each in operator._schema.arguments}, dict[str, Any]()
    with as_work(name, handle) as mirrors:

        def mirrored(argument: Any, tensor: torch.Tensor) -> torch.Tensor:
            if argument.is_out:  # it may have to grow
                return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
            writes = argument.is_write or argument.name in ("running_mean", "running_var")  # which no schema marks
            return tensor if tensor.is_cpu else mirrors.of(tensor, argument.name, writes=writes)

        for key, value in given.items():
            on_host[key] = _mapped(functools.partial(mirrored, declared[key]), value)
        on_host |= {key: value for key, value in (("device", "cpu"), ("generator", None)) if key in given}
        items = list(on_host.items())
        return on_host, operator(*(value for _, value in items[:count]), **dict(items[count:]))
