"""Finding the peaks that lie between the samples of a chunk."""

from collections.abc import Sequence

import numpy as np

from dynamics_node.analysis.feasibility.peaks import Watch
from dynamics_node.analysis.gauges import Probe
from dynamics_node.analysis.sampling import Chunk, Samples
from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot

_PARTS = 8  # a panel on which the verdict hangs is split into this many
_DEPTH = 3  # and so are those of its parts on which it still hangs, up to this often
_ACROSS = np.linspace(-1, 1, 2 * _PARTS + 1)


def observe(robot: Robot, watch: Watch, probes: Sequence[Probe], chunk: Chunk) -> None:
    """Show the watch a chunk, with more samples wherever a peak that matters may hide."""

    def usage_at(samples: Samples) -> Array:
        return watch.usage([rows for _, read in probes for rows in read(samples)])

    time, usage = chunk.samples.time, usage_at(chunk.samples)
    found = [(np.arange(len(time), dtype=np.float64), time, usage)]  # rank, time and usage
    # The panels in hand: the middle of the chunk's panel that each lies in, and its offset there.
    middles, centres, width = chunk.middles, np.zeros(len(chunk.middles)), 1.0
    triples = [usage.take(middles + shift, axis=1) for shift in (-1, 0, 1)]
    for depth in range(_DEPTH + 1):
        if not len(middles):
            break
        peaked, vertex, split = watch.hidden_peaks(*triples)
        if depth == _DEPTH:
            split = split[:0]
        if not len(peaked) + len(split):
            break
        across = centres[split, None] + width * _ACROSS
        offsets = np.concatenate([centres[peaked] + width * vertex, across.ravel()])
        around = np.concatenate([middles[peaked], middles[split].repeat(len(_ACROSS))])
        more = chunk.within(robot, around, offsets)
        found.append((around + offsets, more.time, usage_at(more)))
        parts = found[-1][2][:, len(peaked) :].reshape(len(usage), *across.shape)
        triples = [parts[..., k : k + 2 * _PARTS : 2].reshape(len(usage), -1) for k in range(3)]
        middles, centres = middles[split].repeat(_PARTS), across[:, 1::2].ravel()
        width /= _PARTS
    if len(found) > 1:
        rank, time, usage = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
        order = np.argsort(rank, kind="stable")
        time, usage = time[order], usage.take(order, axis=1)
    watch.add(time, usage)
