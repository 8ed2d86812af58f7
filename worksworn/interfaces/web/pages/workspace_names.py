"""Short names for workspaces, which tell folders of the same name apart."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath


def workspace_names(paths: Iterable[str]) -> dict[str, str]:
    """Map each path to the shortest end of it that no other has, such as ``shop`` or ``old/shop``, in name order."""
    names, unnamed, length = {}, {path: PurePath(path).parts for path in paths}, 1
    while unnamed:
        alike = defaultdict(list)
        for path, parts in unnamed.items():
            alike[parts[-length:]].append(path)
        for end, found in alike.items():
            for path in found:
                if len(found) == 1 or len(end) < length:
                    names[path] = str(PurePath(*end))
                    del unnamed[path]
        length += 1
    return dict(sorted(names.items(), key=lambda entry: (PurePath(entry[0]).name.casefold(), entry[1])))
