"""A pretrained model's files, on the Hugging Face hub or in a folder. Only JSON and safetensors are read."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub as hub
import safetensors
from huggingface_hub.errors import HFValidationError

from gleaner_engine.arrays import Floats
from gleaner_engine.errors import InputError

Answer = TypeVar("Answer")

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_TASK_PREFIX = re.compile(r"^(model|wav2vec2|wav2vec2_bert)\.")


@dataclass(frozen=True)
class Checkpoint:
    source: str
    """A name on the hub, or an absolute path."""
    revision: str | None = None
    """A commit on the hub; by default the latest."""
    language: str = ""
    """Its adapters and output layer take the place of the model's own, as in MMS."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]*", self.language):
            raise InputError(f"{self.language!r} is not the code of a language.")

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    def identity(self) -> str:
        """The commit on the hub, or a digest of the folder's files."""
        if not self.is_folder:
            return self._required(CONFIG).parent.name
        digest = hashlib.sha256()
        for path in filter(None, [self._required(CONFIG), self._file(PREPROCESSOR), *self.weight_files]):
            digest.update(_file_digest(path, path.stat().st_size, path.stat().st_mtime_ns))
        return digest.hexdigest()

    def settings(self, name: str) -> dict[str, Any]:
        """One of the JSON files. Only `CONFIG` has to exist."""
        path = self._required(name) if name == CONFIG else self._file(name)
        try:
            return dict(json.loads(path.read_bytes())) if path else {}
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged. Download the encoder again.") from error

    def download_bytes(self) -> int:
        """The size of the weights that are not on this machine yet."""
        absent = [name for name in self._weight_names if not self._is_here(name)]
        if absent and self.is_folder:
            raise self._lacks(absent[0])
        return sum(map(self._size_on_hub, absent))

    @cached_property
    def weight_files(self) -> list[Path]:
        """Downloads them if need be."""
        return [self._required(name) for name in self._weight_names]

    def weight(self, name: str) -> Floats:
        """One tensor in float32, by its name in the bare model."""
        if name not in self._places:
            raise InputError(f"The encoder {self.source} lacks the weights {name}. Choose another encoder.")
        path, stored_name = self._places[name]
        # Opened for each tensor, so that the pages read don't add up in memory.
        with safetensors.safe_open(path, "pt") as file:
            return file.get_tensor(stored_name).float().numpy().copy()

    @cached_property
    def _weight_names(self) -> list[str]:
        shards = {} if self._is_here(_WEIGHTS) else self.settings(_INDEX).get("weight_map", {})
        names = sorted({Path(shard).name for shard in shards.values()}) or [_WEIGHTS]
        return [*names, f"adapter.{self.language}.safetensors"] if self.language else names

    @cached_property
    def _places(self) -> dict[str, tuple[Path, str]]:
        places = {}
        for path in self.weight_files:
            try:
                with safetensors.safe_open(path, "pt") as file:
                    stored_names = file.keys()
            except safetensors.SafetensorError as error:
                raise InputError(f"{path} is damaged or cut short. Download it again.") from error
            for stored in stored_names:
                name = _TASK_PREFIX.sub("", stored).replace("parametrizations.weight.original0", "weight_g")
                places[name.replace("parametrizations.weight.original1", "weight_v")] = path, stored
        return places

    def _required(self, name: str) -> Path:
        path = self._file(name)
        if path is None:
            raise self._lacks(name)
        return path

    def _file(self, name: str) -> Path | None:
        if self.is_folder:
            path = Path(self.source, name)
            return path if path.is_file() else None
        path_on_hub = self._ask_hub(lambda: hub.hf_hub_download(self.source, name, revision=self.revision))
        return Path(path_on_hub) if path_on_hub else None

    def _is_here(self, name: str) -> bool:
        if self.is_folder:
            return self._file(name) is not None
        return isinstance(hub.try_to_load_from_cache(self.source, name, revision=self.revision), str)

    def _size_on_hub(self, name: str) -> int:
        url = hub.hf_hub_url(self.source, name, revision=self.revision)
        metadata = self._ask_hub(lambda: hub.get_hf_file_metadata(url))
        if metadata is None:
            raise self._lacks(name)
        return metadata.size or 0

    def _lacks(self, name: str) -> InputError:
        if name == CONFIG and not self.is_folder:
            return InputError(
                f"{self.source} is neither a folder nor a model that the Hugging Face hub offers. "
                "Check its spelling. A private model needs HF_TOKEN."
            )
        return InputError(
            f"The encoder {self.source} has no {name}. It must be a Whisper, wav2vec2 or w2v-BERT model "
            "as transformers saves it, with weights in safetensors: pickled weights are never loaded."
        )

    def _ask_hub(self, request: Callable[[], Answer]) -> Answer | None:
        """None where the hub has no such file."""
        try:
            return request()
        except HFValidationError:
            return None
        except Exception as error:  # The client lets through the errors of whichever HTTP library it uses.
            responses = (getattr(reason, "response", None) for reason in (error, error.__cause__))
            if any(getattr(response, "status_code", None) in (401, 403, 404) for response in responses):
                return None
            revision = f" --revision {self.revision}" if self.revision else ""
            raise InputError(
                f"The encoder {self.source} could not be downloaded ({type(error).__name__}). Check the "
                "network and the disk. Offline, use the recipe `hmm`, which needs no download, or run "
                f"`hf download {self.source}{revision}` on another machine and copy its Hugging Face cache "
                "(HF_HOME) here. To train a new model you can instead add `--local-dir FOLDER` there, copy "
                "the folder, and pass `--encoder FOLDER@LAYER` (16 for `default`, 6 for `fast`)."
            ) from error


@cache
def _file_digest(path: Path, size: int, modified_ns: int) -> bytes:
    """Weights take seconds to read, so a file is read again only once its size or time has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
