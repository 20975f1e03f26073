"""The kernel of `reads` and `writes`: one access for each thread, through a chain of layouts."""

from dataclasses import dataclass

import numpy as np
import oracle
from harness import BLOCK, grid_for
from harness.formats import choose
from harness.layouts import HOLE, Chain, pick
from harness.reads import FAR

from .operands import any_chain, chance

RESULTS = [*oracle.RESULTS * 3, "float64", "tf32"]
POSITIONS = 3 * BLOCK


@dataclass
class Accesses:
    """Each thread accesses `width` lanes, or a scalar, at a position from a table."""

    chain: Chain
    width: int | None
    checked: bool
    #: The last coordinate is the table's times `step`, plus `offset`.
    step: int
    offset: int
    table: np.ndarray
    #: The number of the stored element in each lane, or a hole.
    elements: np.ndarray

    @classmethod
    def draw(cls, random, shape):
        chain = any_chain(random, shape, most=choose(random, [0, 2, 3, 4]))
        width = choose(random, [None, 1, 2, 3, 4, 4, 5, 6, 8, 8, 8, 12, 16, 16, 17, 32])
        step = choose(random, [1, 2, choose(random, [4, 8, 16, 32]), *[width or 1] * 3])
        offset = choose(random, [0, 0, 0, 0, 1, 2, 4, -8])
        *rows, length = chain.elements.shape
        # Were each axis as likely to be out as in, few positions of rank 5 would be in bounds.
        margin = random.random(POSITIONS) < 0.4
        columns = [random.integers(-1 * margin, extent + margin) for extent in rows]
        columns.append(random.integers(-2, (length - min(offset, 0)) // step + 2, POSITIONS))
        table = np.stack(columns, axis=1)
        table[np.arange(len(FAR)), random.integers(len(columns), size=len(FAR))] = FAR
        lanes = table[:, -1:] * step + offset + np.arange(width or 1)
        elements = pick(chain.elements, *table.T[:-1, :, None], lanes)
        inside = (elements != HOLE).all(axis=1)
        checked = not inside.any() or chance(random, 0.5)
        accesses = cls(chain, width, checked, step, offset, table, elements)
        if not checked:
            accesses.keep(inside)
        return accesses

    def keep(self, rows):
        self.table, self.elements = self.table[rows], self.elements[rows]

    def keep_disjoint(self):
        """So that no two threads write one element."""
        taken, rows = set(), []
        for row, lanes in enumerate(self.elements.tolist()):
            if taken.isdisjoint(own := set(lanes) - {HOLE}):
                taken |= own
                rows.append(row)
        self.keep(rows)

    def _type(self, element):
        return f"vector<{self.width}x{element}>" if self.width else element

    def source(self, given, element, access):
        """`access` may use %view at POSITION, and its lanes as %x. STORE replaces them by %y."""
        make, type = self.chain.apply(given.type)
        rank, count = self.table.shape[1], self.width or 1
        coordinates = "".join(
            f"""
              %axis{axis} = arith.constant {axis} : index
              %p{axis} = memref.load %table[%t, %axis{axis}] : !table"""
            for axis in range(rank)
        )
        position = ", ".join([*(f"%p{axis}" for axis in range(rank - 1)), "%last"])
        dialect = "vector" if self.width else "memref"
        row = "%lanes[%t, %c0] : !lanes" + ", !value" * bool(self.width)
        access = access.replace("POSITION", position).replace("STORE", f"{dialect}.store %y, {row}")
        return f"""
        !table = memref<?x{rank}xindex>
        !lanes = memref<?x{count}x{element}>
        !flags = memref<?x{count}xi8>
        !value = {self._type(element)}
        !bytes = {self._type("i8")}
        !view = {type}
        gpu.module @kernels {{
          gpu.func @access({given.parameters}, %table: !table, %lanes: !lanes,
                           %flags: !flags {self.chain.parameters}) kernel {{
            {given.statement}
            {make}
            %t = gpu.global_id x
            %c0 = arith.constant 0 : index
            %count = memref.dim %table, %c0 : !table
            %active = arith.cmpi ult, %t, %count : index
            scf.if %active {{{coordinates}
              %step = arith.constant {self.step} : index
              %offset = arith.constant {self.offset} : index
              %scaled = arith.muli %p{rank - 1}, %step : index
              %last = arith.addi %scaled, %offset : index
              %inside = qview.is_in_bounds %view[{position}] : !view -> {self._type("i1")}
              %bytes = arith.extui %inside : {self._type("i1")} to !bytes
              {dialect}.store %bytes, %flags[%t, %c0] : !flags{", !bytes" * bool(self.width)}
              %x = {dialect}.load {row}
              {access}
            }}
            gpu.return
          }}
        }}"""

    def launch(self, kernel, arguments, lanes):
        """Also checks what `is_in_bounds` said."""
        flags = np.full(self.elements.shape, -1, np.int8)
        kernel.launch(
            *(*arguments, self.table, lanes, flags, *self.chain.operands, *self.chain.indices),
            grid=grid_for(len(self.table)),
            block=BLOCK,
        )
        np.testing.assert_array_equal(flags, self.elements != HOLE)
