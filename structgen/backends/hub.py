"""Fetches a model's files from the Hugging Face hub, or from its cache when the hub does not answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import tqdm as hub_progress

from structgen.errors import ModelError

_LISTING_SECONDS = 20


class Repository:
    """One revision of a repository: the names of its files, and a way to get them."""

    def __init__(self, name: str, revision: str | None, *, or_cached: bool) -> None:
        self._name, self._revision = name, revision
        self._cached: Path | None = None
        self.failure: ModelError | None = None
        """Why the hub gave no listing, if `files` are only those in the cache."""
        try:
            with self._explained():
                info = huggingface_hub.HfApi().model_info(name, revision=revision, timeout=_LISTING_SECONDS)
            self.files = [file.rfilename for file in info.siblings or ()]
        except ModelError as error:
            self.failure = error
            if or_cached:
                with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
                    self._cached = self._snapshot([], offline=True)
            if self._cached is None:
                raise
            self.files = [path.relative_to(self._cached).as_posix() for path in self._cached.rglob("*")]

    def fetch(self, files: Sequence[str]) -> Path:
        """The folder that holds these files."""
        with self._explained():
            folder = self._cached or self._snapshot(files, offline=False)
        # If the hub stops answering, the client gives whatever part of the folder it has.
        if missing := [file for file in files if not (folder / file).exists()]:
            raise ModelError(f"{self.failure or f'cannot fetch {self._name}'}; the cache lacks {missing[0]}")
        return folder

    def _snapshot(self, files: Sequence[str], *, offline: bool) -> Path:
        folder = huggingface_hub.snapshot_download(
            self._name,
            revision=self._revision,
            allow_patterns=[escape(file) for file in files],
            local_files_only=offline,
            tqdm_class=_Progress,
        )
        return Path(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        name = self._name
        try:
            yield
        except errors.GatedRepoError as error:
            raise ModelError(f"{name} is gated: accept its terms on huggingface.co and run `hf auth login`") from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise ModelError(f"{name} is neither a path here nor a hub repository that you can read") from error
        except errors.RevisionNotFoundError as error:
            raise ModelError(f"{name} has no revision {self._revision!r}") from error
        except Exception as error:  # the client lets its HTTP library's and its downloader's own errors through
            cause = " ".join(str(error).split()) or type(error).__name__
            raise ModelError(f"cannot fetch {name} from the Hugging Face hub: {cause}") from error


class _Progress(hub_progress):
    """The hub's bars, shown only on a terminal and cleared when done."""

    def __init__(self, *args: object, **options: object) -> None:
        options |= {"disable": options.get("disable") or None, "leave": False}
        super().__init__(*args, **options)  # type: ignore[no-untyped-call]
