"""Slow, plain statements of the models, and of the chains that `mcmix.mixing` does not state."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


@st.composite
def small_matrices(draw, most=4, with_forbidden=True):
    """A matrix, and forbidden cells among its zeros."""
    shape = draw(st.tuples(st.integers(1, most), st.integers(1, most)))
    kinds = draw(
        arrays(np.int8, shape, elements=st.sampled_from([0, 1, 0, 1, 2][: 4 + with_forbidden]), fill=st.nothing())
    )
    return (kinds == 1).astype(int), (kinds == 2).astype(int)


def all_matrices(rows, cols, forbidden=None):
    forbidden = np.zeros((len(rows), len(cols))) if forbidden is None else forbidden
    found = [np.zeros((0, len(cols)), int)]
    for total, barred in zip(rows, forbidden, strict=True):
        lines = [np.isin(range(len(cols)), chosen) for chosen in combinations(np.flatnonzero(barred == 0), total)]
        found = [np.vstack([top, line]) for top in found for line in lines if (top.sum(0) + line <= cols).all()]
    return [matrix for matrix in found if (matrix.sum(0) == cols).all()]


def then(law, step):
    result = Counter()
    for state, chance in law.items():
        for following, more in step(state).items():
            result[following] += chance * more
    return result


def mean_of(laws):
    laws = list(laws)
    return then(dict.fromkeys(range(len(laws)), 1 / len(laws)), laws.__getitem__)


def trade(cells, upper, lower, forbidden, is_graph=False):
    """States are frozen sets of cells; a graph lists each edge both ways."""
    own = [{col for row, col in cells if row == line} for line in (upper, lower)]
    free = sorted(col for col in own[0] ^ own[1] if not {(upper, col), (lower, col)} & forbidden)
    results = []
    for chosen in combinations(free, len(own[0] & set(free))):
        old = {(line, col) for line in (upper, lower) for col in free}
        new = {(upper if col in chosen else lower, col) for col in free}
        if is_graph:
            old, new = old | {cell[::-1] for cell in old}, new | {cell[::-1] for cell in new}
        results.append({frozenset(cells - old | new): 1})
    return mean_of(results)


def graph_step(name, cells, vertices):
    loops = {(vertex, vertex) for vertex in range(vertices)}
    if name == "curveball":
        return mean_of(trade(cells, *pair, loops, True) for pair in combinations(range(vertices), 2))
    laws = []
    if name == "global-curveball":
        for order in permutations(range(vertices)):
            laws.append({cells: 1})
            for pair in zip(order[::2], order[1::2], strict=False):
                laws[-1] = then(laws[-1], lambda state, pair=pair: trade(state, *pair, loops, True))
        return mean_of(laws)
    for (a, b), other in combinations([cell for cell in cells if cell[0] < cell[1]], 2):
        for c, d in (other, other[::-1]):
            old, new = {(a, b), (b, a), (c, d), (d, c)}, {(a, d), (d, a), (c, b), (b, c)}
            laws.append({cells if new & (cells | loops) else frozenset(cells - old | new): 1})
    return mean_of(laws)


def _open_rows(cells, col, height, forbidden):
    return [row for row in range(height) if (row, col) not in cells | forbidden]


def loop_move(cells, height, forbidden):
    def walk(path):
        """The path lists rows and columns in turn."""
        if path[-1] in path[-3::-2]:
            start = next(at for at in range(len(path) - 3, -1, -2) if path[at] == path[-1])
            cycle = {(path[at + at % 2], path[at + 1 - at % 2]) for at in range(start, len(path) - 1)}
            return {cells ^ frozenset(cycle): 1}
        ones = [col for row, col in cells if row == path[-1]]
        return mean_of(
            walk([*path, to]) for to in (ones if len(path) % 2 else _open_rows(cells, path[-1], height, forbidden))
        )

    return mean_of(walk([row]) for row in range(height))


def worm_move(cells, height, forbidden, longest):
    def wander(state):
        current, home, hole = state
        if hole is None:
            return {state: 1}
        laws = []
        for row in _open_rows(current, hole, height, forbidden):
            filled = current | {(row, hole)}
            given_up = [{(filled - {cell}, home, cell[1]): 1} for cell in filled if cell[0] == row]
            laws.append({(filled, home, None): 1} if row == home else mean_of(given_up))
        return mean_of(laws)

    law = mean_of(
        mean_of({(cells - {cell}, row, cell[1]): 1} for cell in cells if cell[0] == row) for row in range(height)
    )
    for _ in range(longest):
        law = then(law, wander)
    return then(law, lambda state: {cells if state[2] is not None else state[0]: 1})


def gibbs(vertices, edges, couplings, beta, fields=0.0, clamps=None, potts=None):
    """Every state as the user writes it, its energy per vertex, and its probability."""
    values = range(potts) if potts else (1, -1)
    states = np.array(list(product(*([clamps[v]] if v in (clamps or {}) else values for v in range(vertices)))))
    first, second = (states[:, ends] for ends in np.reshape(edges, (-1, 2)).T.astype(int))
    energies = -((first == second if potts else first * second) * couplings).sum(1)
    energies = energies - ((states == 0 if potts else states) * fields).sum(1)
    weights = np.exp(-beta * (energies - energies.min()))
    return states, energies / vertices, weights / weights.sum()


def potts_step(name, model, beta, colours):
    """States are tuples of colours in the model's own order."""
    pinned, edges = len(model.pinned), list(zip(model.low.tolist(), model.high.tolist(), model.couplings, strict=True))

    def painted(state, members, colour):
        return tuple(colour if vertex in members else old for vertex, old in enumerate(state))

    def redraw(state, vertex):
        options = [painted(state, {vertex}, colour) for colour in range(model.colours)]
        weights = np.exp([beta * sum(j for u, v, j in edges if option[u] == option[v]) for option in options])
        return dict(zip(options, weights / weights.sum(), strict=True))

    def repaint(state, cluster, palette):
        return {state: 1} if min(cluster) < pinned else mean_of({painted(state, cluster, c): 1} for c in palette)

    if name == "glauber":
        return mean_of(redraw(colours, vertex) for vertex in range(pinned, model.size))
    if name == "scan":
        law = {colours: 1}
        for vertex in range(pinned, model.size):
            law = then(law, lambda state, vertex=vertex: redraw(state, vertex))
        return law
    partitions = {tuple(frozenset([vertex]) for vertex in range(model.size)): 1}
    for u, v, coupling in edges:
        kept = -np.expm1(-beta * coupling) * (colours[u] == colours[v])

        def bond(clusters, u=u, v=v, kept=kept):
            joined = tuple(clusters[u] | clusters[v] if {u, v} & cluster else cluster for cluster in clusters)
            return then({0: 1 - kept, 1: kept}, lambda is_kept: {joined if is_kept else clusters: 1})

        partitions = then(partitions, bond)

    def recolour(clusters):
        if name == "wolff":
            others = [set(range(model.colours)) - {colour} for colour in colours]
            return mean_of(repaint(colours, clusters[v], others[v]) for v in range(pinned, model.size))
        law = {colours: 1}
        for cluster in set(clusters):
            law = then(law, lambda state, cluster=cluster: repaint(state, cluster, range(model.colours)))
        return law

    return then(partitions, recolour)
