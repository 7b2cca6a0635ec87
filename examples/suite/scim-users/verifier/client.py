"""Talks to the candidate's service. Nothing of the candidate's runs in this process."""

import http.client
import json
import os
import uuid
from collections import namedtuple
from urllib.parse import urlsplit

BASE = urlsplit(os.environ["SCIM_BASE_URL"])
TOKEN = os.environ["SCIM_BEARER_TOKEN"]
USER_URN = "urn:ietf:params:scim:schemas:core:2.0:User"
PATCH_URN = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
ERROR_URN = "urn:ietf:params:scim:api:messages:2.0:Error"

WORK = {"value": "work@example.com", "type": "work", "primary": True}
HOME = {"value": "home@example.com", "type": "home"}
START = {
    "displayName": "Test User",
    "active": True,
    "name": {"givenName": "Test", "familyName": "User"},
    "emails": [WORK, HOME],
}

Reply = namedtuple("Reply", "status body etag")


def call(method, path, body=None, headers=None):
    """A header whose value is None is not sent."""
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/scim+json", **(headers or {})}
    connection = http.client.HTTPConnection(BASE.hostname, BASE.port, timeout=20)
    try:
        payload = None if body is None else json.dumps(body).encode()
        connection.request(method, BASE.path + path, payload, {k: v for k, v in headers.items() if v is not None})
        response = connection.getresponse()
        text = response.read(1_000_000)
        return Reply(response.status, json.loads(text) if text else None, response.getheader("ETag"))
    finally:
        connection.close()


def expect(actual, expected, what):
    if actual != expected:
        raise AssertionError(f"{what}: expected {json.dumps(expected)}, got {json.dumps(actual)}")


def op(name, path=None, value=None):
    return {key: item for key, item in {"op": name, "path": path, "value": value}.items() if item is not None}


def message(*operations):
    return {"schemas": [PATCH_URN], "Operations": list(operations)}


class User:
    """A new user in the service, with the attributes of START unless told otherwise."""

    def __init__(self, **attributes):
        self.name = f"user-{uuid.uuid4().hex}"
        self.attributes = {"userName": self.name, **START, **attributes}
        reply = call("POST", "/Users", {"schemas": [USER_URN], **self.attributes})
        expect(reply.status, 201, "the status of POST")
        self.path = f"/Users/{reply.body['id']}"

    def get(self):
        return call("GET", self.path)

    def patch(self, *operations, headers=None):
        return call("PATCH", self.path, message(*operations), headers)

    def changes(self, *operations, **changes):
        """The operations succeed, and make these changes and no others. None stands for a removal."""
        what = json.dumps(operations)
        reply = self.patch(*operations)
        expect(reply.status, 200, f"the status of {what}")
        expected = {key: value for key, value in {**self.attributes, **changes}.items() if value is not None}
        actual = {key: value for key, value in reply.body.items() if key not in ("schemas", "id", "meta")}
        expect(actual, expected, f"the user after {what}")
        expect(self.get().body, reply.body, f"GET after {what}")
        self.attributes = expected

    def refuses(self, body, scim_type, status=400):
        reply = call("PATCH", self.path, body)
        expect(reply.status, status, f"the status of {json.dumps(body)}")
        error = [reply.body.get(key) for key in ("schemas", "status", "scimType")]
        expect(error, [[ERROR_URN], str(status), scim_type], f"the error for {json.dumps(body)}")
