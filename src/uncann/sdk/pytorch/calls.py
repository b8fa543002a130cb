"""The kernel for tensors that have memory."""

from collections.abc import Sequence
from typing import Any

from uncann.aicore.launches import KernelError
from uncann.base.errors import UncannError, UncannValueError
from uncann.npu.raising import users_line
from uncann.sdk.projects.operators import ProjectOperator
from uncann.sdk.pytorch import device_memory
from uncann.sdk.pytorch.fakes import Fake, leader_of
from uncann.sdk.pytorch.shapes import Attributes, Inference, Inputs


class Call:
    def __init__(self, title: str, inference: Inference, fake: Fake) -> None:
        self._title, self._inference, self._fake = title, inference, fake
        self._operator, self._signature = inference.operator, inference.signature
        self._needs_description = inference.infer_shape or not all(each.is_tensor for each in self._signature.inputs)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._signature.packed(self._outputs(*self._signature.split(arguments)))
        except KernelError as error:
            site = users_line()
            error.add_note(f"in {self._title}" + (f", called at {site}" if site else ""))
            raise
        except UncannError as error:
            raise error.within(self._operator.name) from None

    def _outputs(self, given: list[Any], attributes: Attributes) -> list[Any]:
        signature, leader = self._signature, leader_of(self._inference, given)
        inputs = self._inference.describe(given) if self._needs_description or self._fake.assumed else []
        arrays = list(given)
        for at, members in enumerate(inputs):
            if members and members[0].values is not None:
                arrays[at] = members[0].values
        if leader.is_cpu:
            outputs = self._run(arrays, attributes, inputs)
            for source, output in zip(signature.sources, outputs, strict=True):
                if source is not None:
                    given[source].copy_(output)
            # One whose shape the kernel computed is a view of a larger tensor.
            results = [outputs[at].clone() if signature.computed[at] else outputs[at] for at in signature.returned]
        elif leader.device.type == "npu":
            launch = device_memory.Launch(self._title, users_line(), leader.device)
            outputs = self._run(launch.read(signature.inputs, arrays), attributes, inputs)
            targets = [None if source is None else given[source] for source in signature.sources]
            tensors = launch.write(self._operator.outputs, outputs, targets)
            results = [tensors[at] for at in signature.returned]
        else:
            raise UncannValueError(f"its inputs are on {leader.device}; allowed: cpu, npu or meta")
        if self._fake.assumed:
            self._fake.confirm(inputs, attributes, results)
        return results

    def _run(self, arrays: Sequence[Any], attributes: Attributes, inputs: Inputs) -> tuple[Any, ...]:
        operator = self._operator
        if not (self._inference.infer_shape and isinstance(operator, ProjectOperator)):
            return operator.run(*arrays, **attributes).outputs
        shapes = self._inference.shapes(inputs, attributes)
        outputs = operator.run_with(arrays, attributes, shapes).outputs
        for at in self._signature.returned:
            if (real := tuple(outputs[at].shape)) != shapes[at] and not self._signature.computed[at]:
                name = operator.outputs[at]
                raise UncannValueError(f"infer_shape gives {name!r} the shape {shapes[at]}, and the project {real}")
        return outputs
