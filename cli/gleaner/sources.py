"""Source models on the command line: reading `--source` and `--phone-map`, and showing the mapping."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.text_file import decode, read_bytes
from gleaner_engine.errors import InputError
from gleaner_engine.language.phone_map import PhoneMap, read_phone_map
from gleaner_engine.model import dump_model
from gleaner_engine.model_file import read_model_file
from gleaner_engine.recipes.borrowing import borrowed_model
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.source_parameters import BUILD_SOURCES, MOST_SOURCES, Source

_MOST_PHONE_MAP_MB = 1


def read_sources(given: Sequence[str], blobs: Blobs) -> list[Source]:
    """Each is a model file, the out folder of a run, or a Hugging Face CTC model's name or folder."""
    if len(given) > MOST_SOURCES:
        raise InputError(f"There are {len(given)} sources. Give {MOST_SOURCES} at most.")
    names: dict[Digest, str] = {}
    for choice in given:
        path = Path(choice)
        path = path / "final.model" if (path / "final.model").is_file() else path
        if path.is_file():
            read_model_file(data := path.read_bytes(), choice)
        elif path.suffix == ".model":
            raise InputError(f"There is no model file named {choice}. {BUILD_SOURCES}")
        else:
            data = dump_model(borrowed_model(choice))
        name = (
            path.resolve().parent.name if path.stem in ("seed", "final") else path.name.removesuffix(".model")
        )
        name = re.sub(r"[^\w.-]+", "-", name)
        numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
        names.setdefault(blobs.put(data), next(own for own in numbered if own not in names.values()))
    return [Source(name, model) for model, name in names.items()]


def phone_map_in(path: Path) -> PhoneMap:
    if not path.is_file():
        raise InputError(f"There is no file named {path}. Check --phone-map.")
    try:
        text = decode(read_bytes(path, _MOST_PHONE_MAP_MB))
    except InputError as error:
        raise InputError(f"{path} can't be read as a phone map. {error}") from error
    return read_phone_map(text, str(path))


def mapping_lines(sources: Sequence[Json], phone_map: PhoneMap) -> Iterator[str]:
    """A report's mapping, as a phone map that gives the same mapping."""
    yield "# A unit and its IPA. After the #, each source's units. To change one, put it before the #."
    for source in sources:
        yield "# {name} ({kind}) has {polyphone_coverage:.1%} of the polyphones.".format_map(source)
    rows: dict[tuple[str, str], list[str]] = {}
    for source in sources:
        for row in source["mapping"]:
            choice = f"{source['name']}={'+'.join(row['source_units'])}"
            rows.setdefault((row["unit"], row["ipa"]), []).append(choice)
    for (unit, ipa), choices in rows.items():
        chosen = [word for word in phone_map.get(unit, "").split() if "=" in word]
        yield "\t".join([unit, ipa or "-", *chosen, f"# {' '.join(choices)}"])
