"""Writes the text of one LLVM function. Text is far quicker to make than llvmlite.ir's objects."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class Register(NamedTuple):
    """An LLVM value. It formats with its type, as most operands are written."""

    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def index(number: int) -> Register:
    return Register("i64", str(number))


def vector_type(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>"


def counted(element: str, lanes: int, step: int = 1) -> Register:
    """A vector of 0, `step`, twice that, and so on."""
    return Register(vector_type(element, lanes), f"<{', '.join(f'{element} {at * step}' for at in range(lanes))}>")


class Builder:
    def __init__(self) -> None:
        self.block = "entry"
        self._lines = ["entry:"]
        self._allocations: list[str] = []
        self._tables: dict[str, str] = {}
        self._numbers = itertools.count()
        self._phi_lines: dict[str, int] = {}

    def statement(self, text: str) -> None:
        self._lines.append("  " + text)

    def value(self, result_type: str, text: str) -> Register:
        name = f"%v{next(self._numbers)}"
        self.statement(f"{name} = {text}")
        return Register(result_type, name)

    def binary(self, instruction: str, left: Register, right: Register) -> Register:
        return self.value(left.type, f"{instruction} {left}, {right.name}")

    def compare(self, predicate: str, left: Register, right: Register) -> Register:
        """A comparison of scalar integers or pointers."""
        return self.value("i1", f"icmp {predicate} {left}, {right.name}")

    def convert(self, instruction: str, source: Register, target: str) -> Register:
        return source if source.type == target else self.value(target, f"{instruction} {source} to {target}")

    def select(self, condition: Register, if_true: Register, if_false: Register) -> Register:
        return self.value(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def load(self, loaded_type: str, pointer: Register) -> Register:
        return self.value(loaded_type, f"load {loaded_type}, {pointer}, align 1")

    def store(self, stored: Register, pointer: Register) -> None:
        self.statement(f"store {stored}, {pointer}, align 1")

    def advance(self, pointer: Register, steps: Register, element: str = "i8") -> Register:
        return self.value("ptr", f"getelementptr {element}, {pointer}, {steps}")

    def shuffle(self, first: Register, second: Register, element: str, picks: Sequence[int]) -> Register:
        lanes = ", ".join(f"i32 {pick}" for pick in picks)
        mask = f"{vector_type('i32', len(picks))} <{lanes}>"
        return self.value(vector_type(element, len(picks)), f"shufflevector {first}, {second}, {mask}")

    def joined(self, pieces: Sequence[Register], element: str, lanes: int) -> Register:
        """One vector of `lanes` from equal pieces, whose count is a power of two."""
        if not (half := len(pieces) // 2):
            return pieces[0]
        low, high = (self.joined(each, element, lanes // 2) for each in (pieces[:half], pieces[half:]))
        return self.shuffle(low, high, element, range(lanes))

    def splat(self, scalar: Register, lanes: int) -> Register:
        vector = vector_type(scalar.type, lanes)
        first = self.value(vector, f"insertelement {vector} poison, {scalar}, i32 0")
        zeros = f"{vector_type('i32', lanes)} zeroinitializer"
        return self.value(vector, f"shufflevector {first}, {vector} poison, {zeros}")

    def call(self, result_type: str, function: str, *arguments: Register) -> Register:
        """Call an intrinsic. LLVM's parser works out an overloaded one's full name and declares it."""
        text = f"call {result_type} @{function}({', '.join(map(str, arguments))})"
        if result_type != "void":
            return self.value(result_type, text)
        self.statement(text)
        return Register("void", "")

    def scratch(self, vector: str, count: int = 1) -> Register:
        """Stack space for vectors. Whole cache lines are worth their prologue only for several."""
        name = f"%v{next(self._numbers)}"
        self._allocations.append(f"  {name} = alloca {vector}, i32 {count}, align {16 if count == 1 else 64}")
        return Register("ptr", name)

    def table(self, element: str, literals: list[str]) -> Register:
        contents = f"[{len(literals)} x {element}] [{', '.join(f'{element} {each}' for each in literals)}]"
        return Register("ptr", self._tables.setdefault(contents, f"@table{len(self._tables)}"))

    def label(self, purpose: str) -> str:
        return f"{purpose}{next(self._numbers)}"

    def start(self, label: str) -> None:
        self.block = label
        self._lines.append(f"{label}:")

    def jump(self, label: str) -> str:
        """End the current block and give its label."""
        self.statement(f"br label %{label}")
        return self.block

    def branch(self, condition: Register, if_true: str, if_false: str, likely: bool | None = None) -> str:
        """End the current block and give its label."""
        weights = {None: "", True: ", !prof !0", False: ", !prof !1"}[likely]
        self.statement(f"br {condition}, label %{if_true}, label %{if_false}{weights}")
        return self.block

    def phi(self, incoming: Register, block: str) -> Register:
        merged = self.value(incoming.type, f"phi {incoming.type} [{incoming.name}, %{block}]")
        self._phi_lines[merged.name] = len(self._lines) - 1
        return merged

    def feed(self, phi: Register, incoming: Register, block: str) -> None:
        self._lines[self._phi_lines[phi.name]] += f", [{incoming.name}, %{block}]"

    @contextmanager
    def counting(self, first: Register, end: Register, step: int = 1) -> Iterator[Register]:
        """A loop around what is emitted inside. It runs at least once."""
        loop, after = self.label("loop"), self.label("looped")
        before = self.jump(loop)
        self.start(loop)
        counter = self.phi(first, before)
        yield counter
        following = self.binary("add", counter, index(step))
        # Loops over vectors are the hot ones, whose registers should not be spilled.
        last = self.branch(self.compare("ult", following, end), loop, after, likely=True if step > 1 else None)
        self.feed(counter, following, last)
        self.start(after)

    def carrying(
        self,
        first: Register,
        end: Register,
        step: int,
        state: Sequence[Register],
        body: Callable[..., Sequence[Register] | None],
        is_hot: bool = False,
    ) -> list[Register]:
        """A loop that may not run at all. `body(counter, *state)` emits a turn and gives the next state."""
        loop, after = self.label("loop"), self.label("looped")
        before = self.branch(self.compare("ult", first, end), loop, after)
        self.start(loop)
        inside = [self.phi(each, before) for each in (first, *state)]
        results = body(*inside) or []
        following = [self.binary("add", inside[0], index(step)), *results]
        last = self.branch(self.compare("ult", following[0], end), loop, after, likely=is_hot or None)
        self.start(after)
        outside = [self.phi(each, before) for each in state]
        for phi, value in (*zip(inside, following, strict=True), *zip(outside, results, strict=True)):
            self.feed(phi, value, last)
        return outside

    def finish(self, signature: str) -> str:
        entry, *body = self._lines
        return "\n".join(
            [
                *(f"{name} = private constant {contents}" for contents, name in self._tables.items()),
                f"define {signature} {{",
                entry,
                *self._allocations,
                *body,
                "}",
                '!0 = !{!"branch_weights", i32 1000, i32 1}',
                '!1 = !{!"branch_weights", i32 1, i32 1000}',
                "!2 = !{i32 1}\n",
            ]
        )


NON_TEMPORAL = "!nontemporal !2"
