"""A Numba type for one float32 per topic, held in the processor's vector registers.

Everything here is generic LLVM IR, which LLVM lowers to whatever the machine has: AVX-512, AVX2,
SSE or NEON. A vector is a whole number of blocks of `LANES` topics. Its length is part of its
type, so a kernel is compiled once for each length that is used.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.cgutils import pack_array, unpack_tuple
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from supertopics.models.gibbs.count_tables import LANES

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_BLOCK, _INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)


def has_avx512() -> bool:
    """Whether Numba compiles for 32 registers of a whole block each, with masks."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


class Vector(types.Type):
    """The Numba type of a row of `n_blocks` blocks."""

    def __init__(self, n_blocks: int) -> None:
        self.n_blocks = n_blocks
        super().__init__(f"Vector({n_blocks})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(_BLOCK, vector.n_blocks))  # type: ignore[no-untyped-call]


def _operation(function: Callable[..., Any]) -> Any:
    """`function` maps argument types to the result's type and the code that computes it."""
    return intrinsic(function)


def _constant(element: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(element, len(values)), list(values))


def _pick(builder: Any, block: Any, lanes: Any, second: Any = None) -> Any:
    return builder.shuffle_vector(block, second or block, _constant(_INT, lanes))


def _repeat(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, _INT(0))
    return _pick(builder, single, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(combine: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Combine as a balanced tree, whose steps can overlap."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return combine(_fold(combine, parts[:half]), _fold(combine, parts[half:]))


def _reduce(builder: Any, combine: Callable[[Any, Any], Any], vector: Any) -> Any:
    block = _fold(combine, unpack_tuple(builder, vector))
    for half in (8, 4, 2, 1):
        low, high = range(half), range(half, 2 * half)
        block = combine(_pick(builder, block, low), _pick(builder, block, high))
    return builder.extract_element(block, _INT(0))


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, n_blocks: int) -> Any:
    """Where the blocks of row `arguments[1]` of the C-ordered table `arguments[0]` lie."""
    start, table = arguments[0], signature.args[0]
    if isinstance(table, types.Array):
        start = context.make_array(table)(context, builder, start).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    block = ir.VectorType(context.get_data_type(table.dtype), LANES)
    start = builder.bitcast(start, block.as_pointer())
    first = builder.gep(start, [builder.mul(row, row.type(n_blocks))])
    return [builder.gep(first, [_INT(block)]) for block in range(n_blocks)]


def product(vector: Any, other: Any) -> Any:
    """`vector * other`, but rounded before it is added to anything, as it is in NumPy."""
    raise NotImplementedError("Only compiled code has vectors.")


def _define_arithmetic(
    symbol: Any, instruction: str, flags: tuple[str, ...] = ("contract",)
) -> None:
    def result_type(left: Any, right: Any) -> Any:
        fits = isinstance(left, Vector) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = unpack_tuple(builder, arguments[0])
        if isinstance(signature.args[1], Vector):
            right = unpack_tuple(builder, arguments[1])
        else:
            scalar = context.cast(builder, arguments[1], signature.args[1], types.float32)
            right = [_repeat(builder, scalar)] * len(left)
        apply = partial(getattr(builder, instruction), flags=flags)
        return pack_array(builder, list(map(apply, left, right)))

    type_callable(symbol)(lambda context: result_type)
    lower_builtin(symbol, Vector, Vector)(generate)
    lower_builtin(symbol, Vector, types.Number)(generate)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
_define_arithmetic(product, "fmul", ())


@_operation
def cells(_: Any, table: Any) -> Any:
    """A C-ordered table as a bare pointer, which does not keep it alive.

    That is one value where an array is nine, and so costs far less to pass on and to compile.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(table)(context, builder, arguments[0]).data

    return types.CPointer(table.dtype)(table), generate


@_operation
def after(_: Any, pointer: Any, n_cells: Any) -> Any:
    """The `cells` that follow the first `n_cells`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.intp), generate


@_operation
def load(_: Any, table: Any, row: Any, blocks: Any) -> Any:
    """One row of a table, as float32. The length of the tuple `blocks` gives the row's width."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, len(blocks))
        loaded = [builder.load(address, align=table.dtype.bitwidth // 8) for address in addresses]
        if isinstance(table.dtype, types.Integer):
            convert = builder.sitofp if table.dtype in types.signed_domain else builder.uitofp
            loaded = [convert(block, _BLOCK) for block in loaded]
        return pack_array(builder, loaded)

    return Vector(len(blocks))(table, row, blocks), generate


@_operation
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """Write `vector` to one row of a float32 table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments, vector.n_blocks)
        for block, address in zip(unpack_tuple(builder, arguments[2]), addresses, strict=True):
            builder.store(block, address, align=4)

    return types.void(table, row, vector), generate


@_operation
def prefetch(_: Any, table: Any, row: Any, blocks: Any) -> Any:
    """Start fetching a row into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments, len(blocks))
        for address in addresses[:: 32 // table.dtype.bitwidth]:
            line = builder.bitcast(address, cgutils.voidptr_t)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(3), _INT(1))

    return types.void(table, row, blocks), generate


def _define_hint(likely: bool) -> Any:
    def hint(_: Any, condition: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            truth = cgutils.bool_t
            return _call(builder, "llvm.expect.i1", truth, arguments[0], truth(likely))

        return types.boolean(condition), generate

    return _operation(hint)


# These return their condition, and tell the compiler which branch deserves the registers.
usually, rarely = _define_hint(True), _define_hint(False)


def _add_by_mask(builder: Any, blocks: list[Any], topic: Any, step: Any) -> list[Any]:
    position, changed = _repeat(builder, topic), []
    for index, block in enumerate(blocks):
        topics = _constant(_INT, range(index * LANES, (index + 1) * LANES))
        chosen = builder.icmp_signed("==", topics, position)
        changed.append(builder.select(chosen, builder.fadd(block, step), block))
    return changed


def _add_by_window(builder: Any, blocks: list[Any], topic: Any, step: Any) -> list[Any]:
    """Read the topic's unit vector from a row of zeros with a single 1 in its middle."""
    width = len(blocks) * LANES
    name = f"unit_window_{width}"
    if name not in builder.module.globals:
        row = [float(place == width) for place in range(2 * width + 1)]
        cgutils.global_constant(builder.module, name, ir.ArrayType(_FLOAT, len(row))(row))
    first = builder.gep(builder.module.globals[name], [_INT(0), builder.sub(_INT(width), topic)])
    window = builder.bitcast(first, _BLOCK.as_pointer())
    units = [builder.load(builder.gep(window, [_INT(i)]), align=4) for i in range(len(blocks))]
    return [
        _call(builder, f"llvm.fmuladd.v{LANES}f32", _BLOCK, unit, step, block)
        for unit, block in zip(units, blocks, strict=True)
    ]


@_operation
def add_at(_: Any, vector: Any, topic: Any, amount: Any) -> Any:
    """A copy of `vector` with `amount` added to one topic, or to none if `topic` is -1.

    Both ways give the same bits. Without AVX-512's mask registers, a mask takes three
    instructions where the window takes one.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = _add_by_mask if has_avx512() else _add_by_window
        blocks, step = unpack_tuple(builder, arguments[0]), _repeat(builder, arguments[2])
        return pack_array(builder, add(builder, blocks, arguments[1], step))

    return vector(vector, types.int32, types.float32), generate


@_operation
def maximum(_: Any, vector: Any, other: Any) -> Any:
    """The larger of two vectors, topic by topic."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (unpack_tuple(builder, argument) for argument in arguments)
        return pack_array(builder, list(map(partial(_larger, builder), left, right)))

    return vector(vector, vector), generate


@_operation
def total(_: Any, vector: Any) -> Any:
    """The sum over the topics."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, partial(builder.fadd, flags=("contract",)), arguments[0])

    return types.float32(vector), generate


@_operation
def lane_totals(_: Any, vector: Any) -> Any:
    """One block: each lane's sum over the blocks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = partial(builder.fadd, flags=("contract",))
        return pack_array(builder, [reduce(add, unpack_tuple(builder, arguments[0]))])

    return Vector(1)(vector), generate


@_operation
def largest(_: Any, vector: Any) -> Any:
    """The largest value of any topic."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, partial(_larger, builder), arguments[0])

    return types.float32(vector), generate


def _exp_block(builder: Any, block: Any) -> Any:
    def every(value: float, element: Any = _FLOAT) -> Any:
        return _constant(element, [value] * LANES)

    multiply_add = partial(_call, builder, f"llvm.fmuladd.v{LANES}f32", _BLOCK)
    x = _larger(builder, block, every(-50.0))
    # Adding 1.5 · 2^23 rounds x / ln 2 to a whole number, and leaves it in the low bits.
    shifted = multiply_add(x, every(1 / math.log(2)), every(1.5 * 2**23))
    rest = multiply_add(builder.fsub(shifted, every(1.5 * 2**23)), every(-math.log(2)), x)
    series = every(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = multiply_add(series, rest, every(1 / math.factorial(power)))
    exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), every(23, _INT))
    return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _BLOCK)


@_operation
def exp(_: Any, vector: Any) -> Any:
    """e^x to float32 precision for x up to 80. Below -50 it stays e^-50, clear of denormals."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blocks = unpack_tuple(builder, arguments[0])
        return pack_array(builder, [_exp_block(builder, block) for block in blocks])

    return vector(vector), generate


@_operation
def transposed(_: Any, square: Any) -> Any:
    """Of `LANES` blocks, with lanes and blocks exchanged."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = unpack_tuple(builder, arguments[0])
        # Shuffles that processors have as one instruction, of ones, of twos and twice of fours.
        ones = [i // 4 * 4 + i % 4 // 2 + i % 2 * LANES for i in range(LANES)]
        twos = [i // 4 * 4 + i % 2 + i % 4 // 2 * LANES for i in range(LANES)]
        fours = [i // 4 * 8 + i % 4 for i in range(LANES)]
        for apart, lanes, shift in ((1, ones, 2), (2, twos, 2), (4, fours, 4), (8, fours, 4)):
            later = [lane + shift for lane in lanes]
            rows = [
                _pick(builder, rows[i & ~apart], later if i & apart else lanes, rows[i | apart])
                for i in range(LANES)
            ]
        return pack_array(builder, [rows[i + (0, 1, -1, 0)[i % 4]] for i in range(LANES)])

    return square(square), generate


@_operation
def choose_blocks(_: Any, chosen: Any, weights: Any, chance: Any) -> Any:
    """In each lane, a block in proportion to `weights`; never one of weight 0, unless all are.

    `chance` is uniform in (0, 1): one number, or a block of them. The blocks' numbers go to the
    uint32 array `chosen`. Returns each lane's sum.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = partial(builder.fadd, flags=("contract",))
        *running, sums = accumulate(unpack_tuple(builder, arguments[1]), add)
        if isinstance(chance, Vector):
            (chances,) = unpack_tuple(builder, arguments[2])
        else:
            chances = _repeat(builder, arguments[2])
        cut = builder.fmul(sums, chances, flags=("contract",))
        # A difference's sign bit comes sooner than a comparison's mask.
        gaps = [builder.fsub(reached, cut, flags=("contract",)) for reached in running]
        sign = _constant(_INT, [31] * LANES)
        passed = [builder.lshr(builder.bitcast(gap, _INTEGERS), sign) for gap in gaps]
        start = context.make_array(chosen)(context, builder, arguments[0]).data
        counted = _fold(builder.add, passed or [_INTEGERS(None)])
        builder.store(counted, builder.bitcast(start, _INTEGERS.as_pointer()), align=4)
        return pack_array(builder, [sums])

    return Vector(1)(chosen, weights, chance), generate


@_operation
def draw(_: Any, weights: Any, first: Any, second: Any) -> Any:
    """A topic with probability proportional to `weights`, from two uniform numbers in (0, 1).

    The first picks a lane by its sum over the blocks. The second picks a block within every lane
    meanwhile, so that neither search waits for the other, and neither branches.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blocks = unpack_tuple(builder, arguments[0])
        lane_sums = _fold(builder.fadd, blocks)
        running = everything = lane_sums
        zeros = lane_sums.type(None)
        # Two rounds of four terms, not four of two: the next draw waits for every round.
        for steps in ((1, 2, 3), (4, 8, 12)):
            earlier = [[i - step if i >= step else LANES for i in range(LANES)] for step in steps]
            shifted = [_pick(builder, running, lanes, zeros) for lanes in earlier]
            running = _fold(builder.fadd, [running, *shifted])
            partners = [[i ^ step for i in range(LANES)] for step in steps]
            swapped = [_pick(builder, everything, lanes) for lanes in partners]
            everything = _fold(builder.fadd, [everything, *swapped])
        cut = builder.fmul(everything, _repeat(builder, arguments[1]))
        passed = builder.bitcast(builder.fcmp_ordered("<", running, cut), ir.IntType(LANES))
        lane = builder.ctpop(builder.and_(builder.zext(passed, _INT), _INT(2 ** (LANES - 1) - 1)))
        if len(blocks) == 1:
            return lane

        left = builder.fmul(lane_sums, _repeat(builder, arguments[2]))
        topics = _constant(_INT, range(LANES))
        for block in blocks[:-1]:
            left = builder.fsub(left, block)
            following = builder.add(topics, _constant(_INT, [LANES] * LANES))
            topics = builder.select(builder.fcmp_ordered(">", left, zeros), following, topics)
        return builder.extract_element(topics, lane)

    return types.int32(weights, types.float32, types.float32), generate
