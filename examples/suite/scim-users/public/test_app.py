import json
import unittest

from scim.app import App, Request


class UsersTest(unittest.TestCase):
    def setUp(self):
        self.app = App("secret")
        self.user = self.call("POST", "/Users", {"userName": "user-1"}).body
        self.path = f"/Users/{self.user['id']}"

    def call(self, method, path, body=None, headers=None):
        headers = {"authorization": "Bearer secret", **(headers or {})}
        return self.app.handle(Request(method, f"/scim/v2{path}", headers, json.dumps(body).encode()))

    def test_a_user_can_be_read_back(self):
        self.assertEqual(self.call("GET", self.path).body, self.user)

    def test_the_token_is_needed(self):
        self.assertEqual(self.call("GET", self.path, headers={"authorization": "Bearer guess"}).status, 401)

    def test_user_names_are_unique_in_any_case(self):
        self.assertEqual(self.call("POST", "/Users", {"userName": "USER-1"}).status, 409)

    def test_a_stale_version_is_refused(self):
        headers = {"if-match": self.user["meta"]["version"]}
        self.assertEqual(self.call("PUT", self.path, {"userName": "user-2"}, headers).status, 200)
        self.assertEqual(self.call("PUT", self.path, {"userName": "user-3"}, headers).status, 412)
