"""Graph searches for passes over rules. They keep their own stacks, since a grammar may be any depth."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def components(roots: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> list[list[Vertex]]:
    """The strongly connected components that the roots reach, each after all those that it leads to (Tarjan)."""
    found: list[list[Vertex]] = []
    lowest: dict[Vertex, int] = {}  # only for vertices that are in no component yet
    seen: set[Vertex] = set()
    unplaced: list[Vertex] = []
    path: list[tuple[Vertex, int, Iterator[Vertex]]] = []

    def enter(vertex: Vertex) -> None:
        seen.add(vertex)
        lowest[vertex] = len(unplaced)
        path.append((vertex, len(unplaced), iter(successors(vertex))))
        unplaced.append(vertex)

    for root in roots:
        if root not in seen:
            enter(root)
        while path:
            vertex, position, onward = path[-1]
            for successor in onward:
                if successor not in seen:
                    enter(successor)
                    break
                lowest[vertex] = min(lowest[vertex], lowest.get(successor, position))
            else:
                path.pop()
                if lowest[vertex] < position:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[vertex])
                else:
                    found.append(unplaced[position:])
                    del unplaced[position:]
                    for member in found[-1]:
                        del lowest[member]
    return found


def bottom_up(roots: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> list[Vertex]:
    """Every vertex that the roots reach; outside cycles, each comes after its successors."""
    order: list[Vertex] = []
    seen: set[Vertex] = set()
    path: list[Vertex] = []
    onward = [iter(roots)]
    while onward:
        for vertex in onward[-1]:
            if vertex not in seen:
                seen.add(vertex)
                path.append(vertex)
                onward.append(iter(successors(vertex)))
                break
        else:
            onward.pop()
            if path:
                order.append(path.pop())
    return order


def derivable(clauses: Iterable[tuple[Vertex, Iterable[Vertex]]]) -> set[Vertex]:
    """The least set that holds a clause's vertex whenever it holds all of that clause's conditions."""
    waiting: defaultdict[Vertex, list[tuple[Vertex, set[Vertex]]]] = defaultdict(list)
    ready: list[Vertex] = []
    for vertex, conditions in clauses:
        unmet = set(conditions)
        if not unmet:
            ready.append(vertex)
        for condition in unmet:
            waiting[condition].append((vertex, unmet))
    for condition in ready:
        for vertex, unmet in waiting.pop(condition, ()):
            unmet.remove(condition)
            if not unmet:
                ready.append(vertex)
    return set(ready)


def coarsest_classes(
    shapes: Mapping[Vertex, Hashable], successors: Callable[[Vertex], Iterable[Vertex]]
) -> dict[Vertex, Vertex]:
    """Maps each vertex to the first that is like it: the same shape, and successors pairwise alike (Hopcroft)."""
    predecessors: defaultdict[Vertex, list[tuple[int, Vertex]]] = defaultdict(list)
    by_shape: defaultdict[Hashable, set[Vertex]] = defaultdict(set)
    for vertex, shape in shapes.items():
        by_shape[shape].add(vertex)
        for position, successor in enumerate(successors(vertex)):
            predecessors[successor].append((position, vertex))
    classes = list(by_shape.values())
    class_of = {vertex: index for index, members in enumerate(classes) for vertex in members}
    splitters = list(range(len(classes)))
    while splitters:
        entering: defaultdict[int, list[Vertex]] = defaultdict(list)
        for member in classes[splitters.pop()]:
            for position, vertex in predecessors[member]:
                entering[position].append(vertex)
        for vertices in entering.values():
            touched: defaultdict[int, set[Vertex]] = defaultdict(set)
            for vertex in vertices:
                touched[class_of[vertex]].add(vertex)
            for index, part in touched.items():
                if len(part) < len(classes[index]):
                    classes[index] -= part
                    smaller, classes[index] = sorted([part, classes[index]], key=len)
                    class_of.update(dict.fromkeys(smaller, len(classes)))
                    splitters.append(len(classes))
                    classes.append(smaller)
    firsts: dict[int, Vertex] = {}
    return {vertex: firsts.setdefault(class_of[vertex], vertex) for vertex in shapes}
