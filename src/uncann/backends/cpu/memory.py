"""How a loop moves one operand between memory and a vector register."""

from enum import StrEnum
from typing import NamedTuple

from uncann.backends.builder import NON_TEMPORAL, Builder, Register, counted, index, vector_type
from uncann.backends.lowering import element_type
from uncann.backends.toolchain import Target
from uncann.base.dtypes import BOOL, DType

_LINE = 64


class Step(StrEnum):
    """How an operand moves along the innermost axis."""

    CONTIGUOUS = "contiguous"
    UNIFORM = "uniform"
    ALTERNATE = "every second"  # of an input
    STRIDED = "strided"


def step_of(stride: int, size: int, is_input: bool) -> Step:
    if is_input and stride in (0, 2 * size):
        return Step.ALTERNATE if stride else Step.UNIFORM
    return Step.CONTIGUOUS if stride == size else Step.STRIDED


class Access(NamedTuple):
    """All that compiled code knows about an operand's layout."""

    step: Step
    byte_swapped: bool = False
    is_ahead: bool = False  # an input that the graph does not read: it is only fetched, for a later loop
    repeats: int = 1  # columns for each element of an input, which is then read only in whole vectors from column 0


class Port:
    """Emits the loads or stores of one operand. None of them assumes any alignment but `stream`."""

    def __init__(
        self, builder: Builder, target: Target, lanes: int, dtype: DType, access: Access, stride: Register
    ) -> None:
        self._builder, self._lanes, self._dtype, self._access = builder, lanes, dtype, access
        self._element = "i8" if dtype is BOOL else element_type(dtype)
        self._vector = vector_type(self._element, lanes)
        self._contiguous = access.step is Step.CONTIGUOUS
        self._stride = index(dtype.size) if self._contiguous else stride
        self._has_mask_registers = target.simd == "AVX-512"
        has_masks = self._has_mask_registers or (target.simd == "AVX2" and dtype.size >= 4)
        self._masked = self._contiguous and has_masks
        self.alignment = min(target.vector_bytes, lanes * dtype.size)

    def address(self, row: Register, column: Register) -> Register:
        if self._access.repeats > 1:
            column = self._builder.binary("udiv", column, index(self._access.repeats))
        return self._builder.advance(row, self._builder.binary("mul", column, self._stride))

    def load_uniform(self, address: Register) -> Register:
        return self.decode(self._builder.splat(self._builder.load(self._element, address), self._lanes))

    def load(self, address: Register) -> Register:
        builder = self._builder
        if (repeats := self._access.repeats) > 1:
            few = builder.load(vector_type(self._element, -(-self._lanes // repeats)), address)
            return builder.shuffle(few, few, self._element, [lane // repeats for lane in range(self._lanes)])
        if self._contiguous:
            return builder.load(self._vector, address)
        if self._access.step is Step.ALTERNATE:
            # The second load starts an element early, so that it ends with the last one that is wanted.
            later = builder.advance(address, index((self._lanes - 1) * self._dtype.size))
            picks = [2 * lane + (2 * lane >= self._lanes) for lane in range(self._lanes)]
            first, second = (builder.load(self._vector, each) for each in (address, later))
            return builder.shuffle(first, second, self._element, picks)
        # Scalar loads are as quick as the gather instructions, and every processor has them.
        vector = Register(self._vector, "poison")
        for lane in range(self._lanes):
            element = builder.load(self._element, address)
            vector = builder.value(self._vector, f"insertelement {vector}, {element}, i32 {lane}")
            address = builder.advance(address, self._stride)
        return vector

    def prefetch(self, address: Register) -> None:
        builder = self._builder
        for offset in range(0, self._lanes * self._dtype.size, _LINE):
            flags = (Register("i32", flag) for flag in "031")  # to be read, into the nearest cache, as data
            builder.call("void", "llvm.prefetch", builder.advance(address, index(offset)), *flags)

    def load_first(self, address: Register, count: Register) -> Register:
        """Load `count` lanes. The rest hold an everyday number, which sends no operator to a side path."""
        builder = self._builder
        filler = {"float": "1.0", "double": "1.0", "i16": "15360"}.get(self._element, "1")
        rest = Register(self._vector, f"splat ({self._element} {filler})")
        if self._masked:
            return builder.call(self._vector, "llvm.masked.load", address, self.mask(count), rest)
        buffer = builder.scratch(self._vector)
        builder.store(rest, buffer)
        with builder.counting(index(0), count) as lane:
            element = builder.load(self._element, self.address(address, lane))
            builder.store(element, builder.advance(buffer, lane, self._element))
        return builder.load(self._vector, buffer)

    def store(self, vector: Register, address: Register) -> None:
        builder = self._builder
        if self._contiguous:
            builder.store(vector, address)
            return
        for lane in range(self._lanes):
            builder.store(builder.value(self._element, f"extractelement {vector}, i32 {lane}"), address)
            address = builder.advance(address, self._stride)

    def stream(self, vector: Register, address: Register) -> None:
        """Store past the caches, at an address that is a multiple of `alignment`."""
        self._builder.statement(f"store {vector}, {address}, align {self.alignment}, {NON_TEMPORAL}")

    def store_first(self, vector: Register, address: Register, count: Register) -> None:
        builder = self._builder
        if self._masked:
            builder.call("void", "llvm.masked.store", vector, address, self.mask(count))
            return
        buffer = builder.scratch(self._vector)
        builder.store(vector, buffer)
        with builder.counting(index(0), count) as lane:
            element = builder.load(self._element, builder.advance(buffer, lane, self._element))
            builder.store(element, self.address(address, lane))

    def decode(self, stored: Register) -> Register:
        """From bytes as they lie in memory to values."""
        if self._dtype is BOOL:
            return self._builder.value(vector_type("i1", self._lanes), f"icmp ne {stored}, zeroinitializer")
        return self._swap(stored)

    def encode(self, values: Register) -> Register:
        return self._swap(self._builder.convert("zext", values, self._vector))

    def _swap(self, vector: Register) -> Register:
        if not self._access.byte_swapped:
            return vector
        builder, integers = self._builder, vector_type(f"i{self._dtype.bits}", self._lanes)
        swapped = builder.call(integers, "llvm.bswap", builder.convert("bitcast", vector, integers))
        return builder.convert("bitcast", swapped, self._vector)

    def mask(self, count: Register) -> Register:
        """Of the first `count` lanes."""
        builder = self._builder
        if not self._has_mask_registers:  # LLVM would unpack an integer one bit at a time
            limit = builder.splat(builder.convert("trunc", count, width := f"i{self._dtype.bits}"), self._lanes)
            return builder.value(
                vector_type("i1", self._lanes), f"icmp sgt {limit}, {counted(width, self._lanes).name}"
            )
        bits = builder.binary("sub", builder.binary("shl", index(1), count), index(1))
        bits = builder.convert("trunc", bits, f"i{self._lanes}")
        return builder.convert("bitcast", bits, vector_type("i1", self._lanes))


class PairedPort(Port):
    """bfloat16 as the upper halves of float32 lanes: first the even elements, and then the odd ones."""

    def decode(self, stored: Register) -> Register:
        builder, words = self._builder, vector_type("i32", self._lanes // 2)
        pairs = builder.convert("bitcast", self._swap(stored), words)
        even = builder.binary("shl", pairs, Register(words, "splat (i32 16)"))
        odd = builder.binary("and", pairs, Register(words, "splat (i32 -65536)"))
        joined = builder.shuffle(even, odd, "i32", range(self._lanes))
        return builder.convert("bitcast", joined, vector_type("float", self._lanes))

    def encode(self, values: Register) -> Register:
        builder, lanes = self._builder, self._lanes
        bits = builder.convert("bitcast", values, vector_type("i32", lanes))
        even, odd = (builder.shuffle(bits, bits, "i32", range(at, at + lanes // 2)) for at in (0, lanes // 2))
        even = builder.binary("lshr", even, Register(even.type, "splat (i32 16)"))
        lower, upper = (builder.convert("bitcast", each, self._vector) for each in (even, odd))
        return self._swap(builder.shuffle(lower, upper, "i16", [at + lanes * (at % 2) for at in range(lanes)]))
