"""One step of the ops on feature maps. `table` begins with the op's geometry."""

from spikevox_neuro.simulators.kernels.compiling import Array, Instruction, kernel


@kernel
def _add_run(y: Array, at: int, weights: Array, length: int, value: int) -> None:
    """y[at : at + length] += value · weights, as far as that lies inside y."""
    first, last = max(0, -at), min(length, len(y) - at)
    if first < last:
        sums, own = y[at + first : at + last], weights[first:last]
        for j in range(len(sums)):
            sums[j] += value * own[j]


@kernel
def convolve(op: Instruction, y: Array, x: Array, table: Array) -> None:
    """Each input that is not 0 adds its part of the kernel to the outputs that see it."""
    channels, width, rows, columns = table[0], table[2], table[3], table[4]
    down, across, top, left = table[5], table[6], table[7], table[8]
    gap_y, gap_x, out_height, out_width = table[9], table[10], table[11], table[12]
    groups, weights = table[13], table[14:]
    filters = op.y.width // (out_height * out_width)
    own, depth = filters // groups, channels // groups
    adjacent = across == 1 and gap_x == 1 and groups == 1
    for j in range(0 if op.p else len(y)):  # later tiles add to the first one's sums
        y[j] = 0
    for i in range(len(x)):
        if x[i] == 0:
            continue
        place, channel = divmod(op.a.start + i, channels)
        at_y, at_x = divmod(place, width)
        leftmost = (
            at_x + left - (columns - 1) * gap_x
        )  # before the stride, as the kernel is mirrored
        for row in range(rows):
            out_y, missed = divmod(at_y + top - row * gap_y, down)
            if missed or out_y < 0 or out_y >= out_height:
                continue
            line = out_y * out_width * filters + channel // depth * own - op.y.start
            taps = weights[(channel * rows + row) * columns * own :]
            if adjacent:
                first, last = max(0, -leftmost), min(columns, out_width - leftmost)
                at = line + (leftmost + first) * own
                _add_run(y, at, taps[first * own :], (last - first) * own, x[i])
                continue
            for column in range(columns):
                out_x, missed = divmod(leftmost + column * gap_x, across)
                if not missed and 0 <= out_x < out_width:
                    _add_run(y, line + out_x * filters, taps[column * own :], own + 0, x[i])


@kernel
def pool(op: Instruction, y: Array, x: Array, table: Array, largest: bool) -> None:
    channels, height, width, rows, columns = table[0], table[1], table[2], table[3], table[4]
    for j in range(len(y)):
        y[j] = op.low if largest else 0
    for place in range(op.y.start // channels, (op.y.start + len(y) - 1) // channels + 1):
        out_y, out_x = divmod(place, table[12])
        at = place * channels - op.y.start
        first, last = max(0, -at), min(channels, len(y) - at)
        own = y[at + first : at + last]
        for row in range(rows):
            at_y = out_y * table[5] + row * table[9] - table[7]
            for column in range(columns if 0 <= at_y < height else 0):
                at_x = out_x * table[6] + column * table[10] - table[8]
                if 0 <= at_x < width:
                    seen = x[(at_y * width + at_x) * channels + first - op.a.start :]
                    for j in range(len(own)):
                        own[j] = max(own[j], seen[j]) if largest else own[j] + seen[j]


@kernel
def transpose(op: Instruction, y: Array, x: Array) -> None:
    rows, columns = op.p, len(x) // op.p
    column, row = divmod(op.y.start, rows)
    for j in range(len(y)):
        y[j], row = x[row * columns + column], row + 1
        if row == rows:
            row, column = 0, column + 1
