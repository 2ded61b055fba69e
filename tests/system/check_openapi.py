"""Calls every operation of an OpenAPI description, and validates what the server replies.

Usage: check_openapi.py DESCRIPTION PORT
The catalog "default" must be fed, and lack the empty blob. The catalog "own" must be new.
"""

import http.client
import json
import sys
from collections.abc import Iterator
from typing import Any

import jsonschema
import yaml

# The digest of the description's examples.
EMPTY = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
JSON = "application/json"


class Checker:
    def __init__(self, description: dict[str, Any], port: int) -> None:
        self.description = description
        self.port = port
        self.resolver = jsonschema.RefResolver.from_schema(description)
        self.seen: set[tuple[str, str]] = set()

    def resolve(self, node: dict[str, Any]) -> Any:
        return self.resolver.resolve(node["$ref"])[1] if "$ref" in node else node

    def validator(self, schema: dict[str, Any]) -> Any:
        jsonschema.Draft202012Validator.check_schema(schema)
        return jsonschema.Draft202012Validator(schema, resolver=self.resolver)

    def operations(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        for path, item in self.description["paths"].items():
            for method in sorted(item.keys() - {"parameters"}):
                shared = item.get("parameters", [])
                parameters = map(self.resolve, shared + item[method].get("parameters", []))
                yield path, method.upper(), item[method] | {"parameters": list(parameters)}

    def call(self, method: str, target: str, operation: dict[str, Any], body: Any) -> str:
        """Returns the key of the response that the server gave."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        text = None if body is None else json.dumps(body)
        connection.request(method, "/v1" + target, text, {"Content-Type": JSON})
        reply = connection.getresponse()
        key = str(reply.status) if str(reply.status) in operation["responses"] else "default"
        content = self.resolve(operation["responses"][key]).get("content")
        if content:
            schema = content[reply.headers["Content-Type"]]["schema"]
            self.validator(schema).validate(json.load(reply))
        self.seen.add((operation["operationId"], key))
        return key

    def check(self, path: str, method: str, operation: dict[str, Any]) -> None:
        is_collected = "/leases" in path or "/collection" in path
        target = path.format(catalog="own" if is_collected else "default", digest=EMPTY)
        bodies: list[Any] = [None]
        if "requestBody" in operation:
            content = operation["requestBody"]["content"][JSON]
            bodies = [example["value"] for example in content["examples"].values()]
            for body in bodies:
                if "seen_commit_id" in body:
                    body["seen_commit_id"] = self.first_commit_id("own")
                self.validator(content["schema"]).validate(body)
            wrong: dict[str, list[str]] = {"unknown": []}
            assert not self.validator(content["schema"]).is_valid(wrong)
            assert self.call(method, target, operation, wrong) == "default", target
        for body in bodies:
            assert self.call(method, target, operation, body) != "default", (target, body)
        for query in self.queries(operation):
            assert self.call(method, f"{target}?{query}", operation, bodies[0]) != "default", query
        assert self.call(method, target + "?unknown=1", operation, bodies[0]) == "default", target

    def get(self, target: str) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/v1" + target)
        return json.load(connection.getresponse())

    def first_commit_id(self, catalog: str) -> Any:
        return self.get(f"/catalogs/{catalog}/digests/{EMPTY}?at=0")["commit_id"]

    def queries(self, operation: dict[str, Any]) -> Iterator[str]:
        commit_id = self.first_commit_id("default")
        special = {
            "commit_id": f"{commit_id}&at=0",
            "leased": f"true&at_least=0&commit_id={commit_id}",
            "catalog": "default",
            "catalog_identity": self.get("/status?catalog=default")["catalogs"][0]["identity"],
        }
        by_type = {"boolean": "true", "integer": "0"}
        for parameter in operation["parameters"]:
            if parameter["in"] == "query":
                name = parameter["name"]
                yield f"{name}={special.get(name) or by_type[parameter['schema']['type']]}"


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        checker = Checker(yaml.safe_load(file), int(sys.argv[2]))
    operations = list(checker.operations())
    # The reads come again once the examples have written.
    for path, method, operation in operations + [op for op in operations if op[1] != "POST"]:
        checker.check(path, method, operation)
    described = {(op["operationId"], key) for _, _, op in operations for key in op["responses"]}
    assert checker.seen == described, described - checker.seen


if __name__ == "__main__":
    main()
