"""Routes requests. It knows nothing of sockets, so tests call it directly."""

import hmac
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from .errors import ScimError
from .schema import USER_URN, clean_user
from .store import Store

BASE = "/scim/v2"
LIST_URN = "urn:ietf:params:scim:api:messages:2.0:ListResponse"
CONFIG = {
    "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ServiceProviderConfig"],
    "patch": {"supported": False},
    "bulk": {"supported": False},
    "filter": {"supported": True},
    "etag": {"supported": True},
}


@dataclass
class Request:
    method: str
    url: str
    headers: dict  # With names in lower case.
    body: bytes = b""

    def json(self):
        try:
            return json.loads(self.body)
        except ValueError:
            raise ScimError(400, "the body is not JSON", "invalidSyntax") from None


@dataclass
class Response:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class App:
    def __init__(self, token):
        self.authorization = f"Bearer {token}".encode()
        self.store = Store()
        self.routes = {
            "/ServiceProviderConfig": {"GET": lambda request: Response(200, CONFIG)},
            "/Users": {"GET": self.list_users, "POST": self.create_user},
            "/Users/([^/]+)": {"GET": self.get_user, "PUT": self.replace_user, "DELETE": self.delete_user},
        }

    def handle(self, request):
        try:
            return self.route(request)
        except ScimError as error:
            return Response(error.status, error.body)

    def route(self, request):
        path = urlsplit(request.url).path
        if path == "/ready":
            return Response(200, {"ready": True})
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), self.authorization):
            raise ScimError(401, "a valid bearer token is needed")
        for pattern, handlers in self.routes.items():
            match = re.fullmatch(BASE + pattern, path)
            if match and request.method in handlers:
                return handlers[request.method](request, *match.groups())
            if match:
                raise ScimError(405, f"{request.method} is not supported here")
        raise ScimError(404, "there is nothing here")

    def list_users(self, request):
        query = dict(parse_qsl(urlsplit(request.url).query))
        records = self.store.all()
        if "filter" in query:
            match = re.fullmatch(r'userName eq "([^"]*)"', query["filter"], re.IGNORECASE)
            if not match:
                raise ScimError(400, 'the only filter is userName eq "NAME"', "invalidFilter")
            records = [each for each in records if each.attributes["userName"].casefold() == match[1].casefold()]
        try:
            start, count = max(int(query.get("startIndex", 1)), 1), max(int(query.get("count", 100)), 0)
        except ValueError:
            raise ScimError(400, "startIndex and count must be whole numbers", "invalidValue") from None
        page = [resource(record) for record in records[start - 1 : start - 1 + count]]
        totals = {"totalResults": len(records), "startIndex": start, "itemsPerPage": len(page)}
        return Response(200, {"schemas": [LIST_URN], **totals, "Resources": page})

    def create_user(self, request):
        return user_response(201, self.store.create(clean_user(request.json())))

    def get_user(self, request, user_id):
        return user_response(200, self.store.get(user_id))

    def replace_user(self, request, user_id):
        attributes = clean_user(request.json())
        return user_response(200, self.store.replace(user_id, attributes, request.headers.get("if-match")))

    def delete_user(self, request, user_id):
        self.store.delete(user_id, request.headers.get("if-match"))
        return Response(204)


def resource(record):
    meta = {
        "resourceType": "User",
        "created": record.created,
        "lastModified": record.modified,
        "location": f"{BASE}/Users/{record.id}",
        "version": record.version,
    }
    return {"schemas": [USER_URN], "id": record.id, **record.attributes, "meta": meta}


def user_response(status, record):
    return Response(status, resource(record), {"ETag": record.version})
