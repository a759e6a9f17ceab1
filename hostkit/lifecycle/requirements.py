"""The graph of `requires` between plugins."""

from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter

from hostkit.errors import UserNeeded
from hostkit.lifecycle.record import Blocked, Phase, Record
from hostkit.text import suggest


async def await_requirements(record: Record, records: Mapping[str, Record]) -> None:
    """Return once everything that `record` requires is serving, or raise why that cannot be.

    The last member of a cycle to be prepared finds it, and its failure wakes the others.
    """
    for name in record.requires:
        _refuse_cycle(record, records)
        required = records.get(name)
        if required is None:
            raise Blocked(f'it requires "{name}", which is not installed.{suggest(name, records)}')
        await required.settled.wait()
        if required.standby:
            await required.standby.wake()
        if required.phase is Phase.PER_USER:
            raise UserNeeded(f'it requires "{name}", which runs once for each user.')
        if not required.serving:
            _refuse_cycle(record, records)
            raise Blocked(f'it requires "{name}", which is {required.status.state}.')


def dependents(roots: Iterable[Record], records: Mapping[str, Record]) -> list[Record]:
    """Every record that requires one of these, directly or through others."""
    required_by: dict[str, list[Record]] = {}
    for record in records.values():
        for name in record.requires:
            required_by.setdefault(name, []).append(record)
    reached = list(roots)
    known, seen = len(reached), set(reached)
    for record in reached:
        fresh = [other for other in required_by.pop(record.id, ()) if other not in seen]
        seen.update(fresh)
        reached += dict.fromkeys(fresh)
    return reached[known:]


def in_order(records: Iterable[Record]) -> list[Record]:
    """By their places in the host, each after what it requires, whichever was ready first."""
    by_id = {record.id: record for record in sorted(records, key=lambda one: one.position)}
    graph = {id: [name for name in one.requires if name in by_id] for id, one in by_id.items()}
    sorter = TopologicalSorter[str](dict.fromkeys(graph, ()))
    for id, required in graph.items():
        sorter.add(id, *required)
    return [by_id[id] for id in sorter.static_order()]


def _refuse_cycle(start: Record, records: Mapping[str, Record]) -> None:
    came_from: dict[str, str] = {}
    queue = [start]
    for record in queue:
        for name in record.requires:
            if name == start.id:
                path = [record.id]
                while path[-1] != start.id:
                    path.append(came_from[path[-1]])
                cycle = " -> ".join([*reversed(path), start.id])
                raise Blocked(f"its requirements form a cycle: {cycle}.")
            if name in records and name not in came_from and not records[name].serving:
                came_from[name] = record.id
                queue.append(records[name])
