"""Models from the Hugging Face hub: downloaded once, then used without the network."""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import tqdm, validate_repo_id  # type: ignore[attr-defined]

from supertopics.core import progress
from supertopics.core.atomic import replacing_file
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.text.encoders.files import ModelFiles, files_in, needed_files, settings_files
from supertopics.text.encoders.local import card_languages, folder_files

# A network that drops packets silently must not hang the command.
_TIMEOUT_SECONDS = 20


def hub_files(name: str, revision: str = "") -> ModelFiles:
    """The model's files at `revision`, or else at the one that was first downloaded here."""
    try:
        validate_repo_id(name)
    except ValueError as error:
        raise InputError(
            f"The encoder {name!r} is neither a folder nor a hub name of the form 'owner/model'."
        ) from error
    if kept := _kept(name, revision):
        return kept
    try:
        return _download(name, revision)
    except InputError:
        raise
    # The hub's client lets through the errors of whichever HTTP library it is built on.
    except Exception as error:
        if (snapshot := _snapshot(name, revision or _main_revision(name))).is_dir():
            return _from_snapshot(name, snapshot, error)
        raise _explained(name, error) from error


def _download(name: str, revision: str) -> ModelFiles:
    info = _info(name, revision)
    names = needed_files(name, _listing(info))
    wanted = [(name, info.sha, file) for file in names]
    original = info
    if not settings_files(names) and (base := _base_model(info)):
        original = _info(base, "")
        wanted += [(base, original.sha, file) for file in settings_files(_listing(original))]
    sizes = _fetch(name, wanted)
    record = {
        "revision": info.sha,
        "names": names,
        "settings": [wanted[-1][0], wanted[-1][1]],
        "languages": card_languages(info.card_data) or card_languages(original.card_data),
        "sizes": [[*file, size] for file, size in zip(wanted, sizes, strict=True)],
    }
    for pinned in {info.sha, revision}:
        _record_path(name, pinned).parent.mkdir(parents=True, exist_ok=True)
        with replacing_file(_record_path(name, pinned)) as draft:
            draft.write_text(json.dumps(record))
    return _from_record(name, record)


def _fetch(name: str, wanted: Sequence[tuple[str, str, str]]) -> list[int]:
    """Download the files that are missing or cut short, and return every file's size."""

    def size_of(file: tuple[str, str, str]) -> int:
        url = hub.hf_hub_url(file[0], file[2], revision=file[1], endpoint=constants.ENDPOINT)
        return hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS).size or 0

    with ThreadPoolExecutor() as pool:
        sizes = list(pool.map(size_of, wanted))
    missing = {f: size for f, size in zip(wanted, sizes, strict=True) if _size_here(*f) != size}
    if missing:
        total = sum(missing.values())
        # Not a note of the fit, which must read the same whatever was already downloaded.
        logging.getLogger("supertopics").warning(
            f"Downloading the encoder {name} ({max(total / 1e6, 0.1):,.1f} MB) from "
            f"{constants.ENDPOINT} to {constants.HF_HUB_CACHE}. Later runs work offline."
        )
        with progress.task("Downloading the encoder", total) as advance:
            for repository, revision, file in missing:
                cut_short = _size_here(repository, revision, file) is not None
                hub.hf_hub_download(
                    repository,
                    file,
                    revision=revision,
                    endpoint=constants.ENDPOINT,
                    force_download=cut_short,
                    tqdm_class=_progress_bar(advance),
                )
    return [_size_here(*file) or 0 for file in wanted]


def _progress_bar(advance: progress.Advance) -> type:
    """In place of the hub's own bar, which would be drawn over ours."""

    class Forwarding(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            advance(n or 0)

    return Forwarding


def _kept(name: str, revision: str) -> ModelFiles | None:
    """What an earlier download left, if all of it is still there."""
    try:
        record = json.loads(_record_path(name, revision).read_text())
        whole = all(_size_here(*file) == size for *file, size in record["sizes"])
        return _from_record(name, record) if whole else None
    except (OSError, ValueError, KeyError):
        return None


def _from_record(name: str, record: dict[str, Any]) -> ModelFiles:
    return ModelFiles(
        folder=_snapshot(name, record["revision"]),
        names=tuple(record["names"]),
        settings=_snapshot(*record["settings"]),
        languages=tuple(record["languages"]),
        revision=record["revision"],
    )


def _from_snapshot(name: str, snapshot: Path, cause: Exception) -> ModelFiles:
    """Without the hub, use what another program has downloaded, such as `hf download`."""
    try:
        if _record_path(name, snapshot.name).exists():
            raise InputError("A file is missing or cut short.")
        return folder_files(name, snapshot, files_in(snapshot), revision=snapshot.name)
    except InputError as error:
        raise InputError(
            f"The encoder {name!r} is only partly downloaded, in {snapshot}, and the rest can't "
            f"be had from {constants.ENDPOINT} ({type(cause).__name__}). Run again with a "
            "connection to finish the download."
        ) from error


def _explained(name: str, error: Exception) -> InputError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return InputError(
            f"The encoder {name!r} is gated. Accept its terms at {constants.ENDPOINT}/{name}, "
            "then sign in with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return InputError(
            f"The hub no longer has the version of {name!r} that the model was fitted with. "
            "Copy the hub's cache from a machine that has it, or fit again."
        )
    if status in (401, 403, 404):
        return InputError(
            f"The encoder {name!r} is not a folder, and {constants.ENDPOINT} has no model of that "
            f"name that you may read (HTTP {status}). Check the spelling, which includes the "
            "owner, as in 'sentence-transformers/all-MiniLM-L6-v2'. For a private model, sign in "
            "with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.filename:
        return InputError(
            f"The encoder {name!r} can't be kept in {constants.HF_HUB_CACHE} ({error.strerror}). "
            "Set HF_HOME to a folder that can be written to and has room."
        )
    why = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else str(error).partition("\n")[0]
    return InputError(
        f"The encoder {name!r} is not on this machine, and can't be downloaded from "
        f"{constants.ENDPOINT} ({why or type(error).__name__}). Run once with a connection, or "
        f"copy the model's folder here and give {spell('encoder', 'FOLDER')}."
    )


def _info(name: str, revision: str) -> Any:
    api = hub.HfApi(endpoint=constants.ENDPOINT)
    return api.model_info(name, revision=revision or None, timeout=_TIMEOUT_SECONDS)


def _listing(info: Any) -> list[str]:
    return [file.rfilename for file in info.siblings or ()]


def _base_model(info: Any) -> str:
    """The model that an export was made from, if its card names exactly one."""
    stated = getattr(info.card_data, "base_model", None) or []
    named = [stated] if isinstance(stated, str) else stated
    is_export = not any(file.endswith((".safetensors", ".bin")) for file in _listing(info))
    return str(named[0]) if is_export and len(named) == 1 else ""


def _repository(name: str) -> Path:
    return Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]))


def _snapshot(name: str, revision: str) -> Path:
    return _repository(name) / "snapshots" / revision


def _main_revision(name: str) -> str:
    if (record := _record_path(name, "")).is_file():
        return str(json.loads(record.read_text())["revision"])
    reference = _repository(name) / "refs" / "main"
    return reference.read_text().strip() if reference.is_file() else "main"


def _record_path(name: str, revision: str) -> Path:
    # Beside the files, so that it is copied and deleted with them.
    return _repository(name) / "supertopics" / f"{revision or 'main'}.json"


def _size_here(name: str, revision: str, file: str) -> int | None:
    path = _snapshot(name, revision) / file
    return path.stat().st_size if path.is_file() else None
