"""As much of the Hub as its client needs to publish and to download, on a loopback port."""

import base64
import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import yaml

COMMIT = "a" * 40
LICENCES = ("apache-2.0", "mit", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-sa-4.0", "other", "unknown")


def head(repo):
    return f"{repo.get('commits', 0):a>40}"


def card_errors(card):
    """The Hub's rules for the metadata that our cards have."""
    metadata = yaml.safe_load(card.split("---\n")[1])
    names = [result["dataset"]["type"] for model in metadata.get("model-index", ()) for result in model["results"]]
    names += [metadata["base_model"]] if "base_model" in metadata else []
    errors = [f"{name!r} is no id" for name in names if not re.fullmatch(r"(?:[\w-]+/)?[\w.-]+", name, re.ASCII)]
    return errors + ([] if metadata.get("license", "other") in LICENCES else ["unknown licence"])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X_Repo_Commit": COMMIT, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    def do_POST(self):
        body, repos = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.repos
        if self.path == "/api/repos/create":
            asked = json.loads(body)
            name, kind = f"{asked['organization']}/{asked['name']}", asked.get("type") or "model"
            status = 409 if name in repos else 200
            repos.setdefault(name, {"kind": kind, "private": asked["visibility"] == "private", "files": {}})
            return self.reply({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            return self.reply(
                {"files": [{"path": one["path"], "uploadMode": "regular", "shouldIgnore": False} for one in files]}
            )
        if match := re.fullmatch(r"/api/\w+/(.+)/commit/main", self.path):
            repo = repos[match[1]]
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    repo["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del repo["files"][line["value"]["path"]]
            repo["commits"] = repo.get("commits", 0) + 1
            return self.reply(
                {"commitUrl": f"{self.server.url}/{match[1]}/commit/{head(repo)}", "commitOid": head(repo)}
            )
        if self.path == "/api/validate-yaml":
            errors = [{"message": error} for error in card_errors(json.loads(body)["content"])]
            return self.reply({"errors": errors}, 400 if errors else 200)
        return self.reply({})

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        match = re.fullmatch(r"(/api)?(?:/(?:model|dataset|space)s)?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path)
        if not match or not (repo := self.server.repos.get(match[2])):
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        files = repo["files"]
        if match[3] == "resolve" and match[4] in files:
            return self.reply(files[match[4]], ETag=hashlib.sha1(files[match[4]]).hexdigest(), X_Repo_Commit=head(repo))
        if match[3] == "tree" and not match[4]:
            return self.reply(
                [{"type": "file", "path": name, "size": len(one), "oid": COMMIT} for name, one in files.items()]
            )
        if match[3] in (None, "revision"):
            siblings = [{"rfilename": name} for name in files]
            return self.reply({"id": match[2], "sha": head(repo), "private": repo["private"], "siblings": siblings})
        return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=head(repo))

    do_HEAD = do_GET


@contextlib.contextmanager
def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.repos, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
