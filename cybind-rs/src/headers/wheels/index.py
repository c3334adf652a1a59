"""Finds wheels and reads parts of them through pip's own session, so that its settings apply.

The arguments are those of `pip download`. Each line of input is a request in JSON. Each answer is a
line of JSON, which for a range is followed by the bytes. pip's modules are no stable interface, so
whatever fails here is answered with `null`, and cybind runs `pip download` instead.
"""

import sys

# `python -c` puts the working folder first, where a project's files would pass for modules.
sys.path = [folder for folder in sys.path if folder]

import builtins
import json

from pip._internal.cli.cmdoptions import make_target_python
from pip._internal.commands import create_command
from pip._vendor.packaging.specifiers import SpecifierSet


def versions(finder, package):
    candidates = finder.find_all_candidates(package)
    return [str(candidate.version) for candidate in candidates if not candidate.link.is_yanked]


def stated_hash(candidate):
    return candidate.link.hash if candidate.link.hash_name == "sha256" else None


def find(finder, package, specifier, pinned):
    """A version may have several wheels: the pinned one, or else the one that pip would take."""
    evaluator = finder.make_candidate_evaluator(package, SpecifierSet(specifier))
    worst_first = evaluator.get_applicable_candidates(finder.find_all_candidates(package))
    best = ([it for it in worst_first if pinned and stated_hash(it) == pinned] or worst_first)[-1]
    return {"version": str(best.version), "url": best.link.url_without_fragment, "sha256": stated_hash(best)}


def read(session, url, first, last):
    headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
    with session.get(url, headers=headers, stream=True) as response:
        span, size = response.headers["Content-Range"].split()[1].split("/")
        if response.status_code != 206 or not span.startswith(f"{first}-"):
            raise OSError("not the range that was asked for")
        return {"length": len(response.content), "size": int(size)}, response.content


def serve(output):
    def send(answer, body=b""):
        output.write(json.dumps(answer).encode() + b"\n" + body)
        output.flush()

    command = create_command("download")
    options, _ = command.parse_args(sys.argv[1:])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, make_target_python(options))
        send("ready")
        for request in map(json.loads, sys.stdin):
            try:
                if "read" in request:
                    send(*read(session, *request["read"]))
                elif "find" in request:
                    send(find(finder, *request["find"]))
                else:
                    send(versions(finder, request["versions"]))
            except Exception:
                send(None)


# After a 401, pip asks for a user name. Standard input holds our requests, so the answer is given here.
builtins.input = lambda prompt="": ""
answers, sys.stdout = sys.stdout.buffer, sys.stderr
serve(answers)
