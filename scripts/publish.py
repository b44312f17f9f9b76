"""`manyturn publish`."""

import argparse
from pathlib import Path
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.scripts import output
from manyturn.scripts.repository import Repository, gather


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", help=f"a run folder, an exported dataset, or one of {', '.join(registry.METRICS)}")
    parser.add_argument("repo_id", help="like owner/name")
    parser.add_argument("--public", action="store_true", help="let anyone see it; by default it is private")
    parser.add_argument("--dry-run", action="store_true", help="list the files and upload nothing")


def run(args: argparse.Namespace) -> None:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(args.repo_id)
    except HFValidationError as error:
        raise ManyturnError(str(error)) from None
    if "/" not in args.repo_id:
        raise ManyturnError(f"{args.repo_id!r} has no owner; write owner/name")
    repository = gather(args.dir, args.repo_id)
    sizes = {name: one.stat().st_size if isinstance(one, Path) else len(one) for name, one in repository.files.items()}
    print(output.table([[name, f"{size:,}"] for name, size in sorted(sizes.items())], ["file", "bytes"]))
    what = f"the {'public' if args.public else 'private'} {repository.kind} {args.repo_id}"
    if not args.dry_run:
        _upload(repository, args.repo_id, args.public)
    print(f"\n{'Would upload' if args.dry_run else 'Uploaded'} {len(sizes)} files to {what}")


def _upload(repository: Repository, repo_id: str, public: bool) -> None:
    from huggingface_hub import CommitOperationAdd, HfApi, errors
    from huggingface_hub.utils import httpx

    api, where = HfApi(), {"repo_id": repo_id, "repo_type": repository.kind}
    files = [CommitOperationAdd(name, content) for name, content in repository.files.items()]
    try:
        _create(api, where, public)
        api.create_commit(repo_id, files, repo_type=repository.kind, commit_message="Upload with manyturn")
    except (errors.HfHubHTTPError, httpx.HTTPError, ValueError) as error:
        raise ManyturnError(f"cannot publish {repo_id}: {error}") from None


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
