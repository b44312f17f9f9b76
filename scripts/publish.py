"""`manyturn publish`."""

import argparse
import functools
from pathlib import Path
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.scripts import output
from manyturn.scripts.repository import Repository, earlier_upload, gather


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("dir", help=f"a run folder, an exported dataset, or one of {', '.join(registry.METRICS)}")
    parser.add_argument("repo_id", help="like owner/name")
    parser.add_argument("--public", action="store_true", help="let anyone see it; by default it is private")
    parser.add_argument("--dry-run", action="store_true", help="list the files and upload nothing")


def run(args: argparse.Namespace) -> None:
    """List the files of what `args` names, and upload them in one commit."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(args.repo_id)
    except HFValidationError as error:
        raise ManyturnError(str(error)) from None
    if "/" not in args.repo_id:
        raise ManyturnError(f"{args.repo_id!r} has no owner; write owner/name")
    repository = gather(args.dir, args.repo_id, args.public)
    sizes = {name: _size(content) for name, content in repository.files.items()}
    print(output.table([[name, f"{size:,}"] for name, size in sorted(sizes.items())], ["file", "bytes"]))
    what = f"the {'public' if args.public else 'private'} {repository.kind} {args.repo_id}"
    if not args.dry_run:
        _upload(repository, args.repo_id, args.public)
    print(f"\n{'Would upload' if args.dry_run else 'Uploaded'} {len(sizes)} files to {what}")


def _size(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def _upload(repository: Repository, repo_id: str, public: bool) -> None:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors
    from huggingface_hub.utils import httpx

    api: Any = HfApi()
    where = {"repo_id": repo_id, "repo_type": repository.kind}
    try:
        _create(api, where, public)
        head = api.repo_info(**where)
        present = [file.rfilename for file in head.siblings or ()]
        download = functools.partial(api.hf_hub_download, repo_id, repo_type=repository.kind, revision=head.sha)
        stale = _stale_files(repository, present, earlier_upload(repository.kind, present, download))
        additions = [CommitOperationAdd(name, content) for name, content in repository.files.items()]
        operations = [*additions, *(CommitOperationDelete(name) for name in stale)]
        api.create_commit(**where, operations=operations, commit_message="Upload with manyturn", parent_commit=head.sha)
    except (errors.HfHubHTTPError, httpx.HTTPError, ValueError) as error:
        raise ManyturnError(f"cannot publish {repo_id}: {error}") from None
    if stale:
        print(f"\nRemoved what was left of an earlier upload: {', '.join(stale)}")


def _stale_files(repository: Repository, present: list[str], ours: set[str]) -> list[str]:
    """The Hub makes a card for a new repository, so that one may be replaced whoever wrote it."""
    foreign = set(present) - ours - {"README.md"}
    in_the_way = foreign & repository.files.keys()
    if repository.kind == "model":
        from manyturn.modeling.training.checkpoints import MODEL_FILE

        in_the_way |= set(filter(MODEL_FILE.fullmatch, foreign))  # which would be loaded in place of ours
    if in_the_way:
        raise ManyturnError(f"it holds {min(in_the_way)}, which manyturn did not upload; choose another name")
    return sorted(ours - repository.files.keys())


def _create(api: Any, where: dict[str, str], public: bool) -> None:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        api.create_repo(**where, private=not public, space_sdk="static" if where["repo_type"] == "space" else None)
    except HfHubHTTPError as error:
        if error.response.status_code != 409:
            raise
        is_public = not api.repo_info(**where).private
        if is_public and not public:
            raise ManyturnError("it exists and is public; pass --public to upload there") from None
        if public and not is_public:
            raise ManyturnError("it exists and is private; drop --public, or change that on the Hub") from None
