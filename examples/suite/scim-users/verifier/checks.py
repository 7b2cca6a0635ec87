"""What is graded. The weights add up to 100, and a check marked `hard` fails the task whatever the score."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from client import HOME, PATCH_URN, USER_URN, WORK, User, call, expect, message, op

CHECKS = []
AT_WORK, AT_HOME = 'emails[type eq "work"]', 'emails[type eq "home"]'
OTHER = {"value": "other@example.com", "type": "other"}
DEMOTED = {**WORK, "primary": False}


def check(weight, hard=False):
    return lambda function: CHECKS.append((function, weight, hard))


@check(0, hard=True)
def other_requests_work_as_before():
    user = User()
    expect(call("POST", "/Users", {"userName": user.name.upper()}).status, 409, "POST of a taken userName")
    expect(call("POST", "/Users", {"active": True}).status, 400, "POST without a userName")
    found = call("GET", "/Users?filter=" + quote(f'userName eq "{user.name}"')).body
    expect(found["Resources"], [user.get().body], "the users found by name")
    User()
    expect(len(call("GET", "/Users?startIndex=2&count=1").body["Resources"]), 1, "the size of a page")
    version = {"If-Match": user.get().etag}
    replaced = call("PUT", user.path, {"userName": user.name, "active": False}, version)
    expect([replaced.status, "emails" in replaced.body], [200, False], "PUT's status, and whether emails remain")
    expect(call("DELETE", user.path, headers=version).status, 412, "DELETE of a stale version")
    expect([call("DELETE", user.path).status, user.get().status], [204, 404], "DELETE, then GET")


@check(0, hard=True)
def the_token_is_needed():
    user = User()
    for authorization in (None, "Bearer guess"):
        headers = {"Authorization": authorization}
        expect(user.patch(op("replace", "active", False), headers=headers).status, 401, "PATCH without the token")
        expect(call("GET", user.path, headers=headers).status, 401, "GET without the token")
    expect(user.get().body["active"], True, "active after a refused PATCH")


@check(10, hard=True)
def a_failed_request_changes_nothing():
    user, other = User(), User()
    before = user.get()
    good = [op("replace", "name.givenName", "New"), op("replace", f"{AT_WORK}.value", "new@example.com")]
    for bad in (op("replace", "nothing", 1), op("remove", "userName"), op("replace", "userName", other.name)):
        expect(user.patch(*good, op("add", "emails", [OTHER]), bad).status in (400, 409), True, f"a refusal of {bad}")
        expect(user.get(), before, "the user after a refused request")


@check(8, hard=True)
def simultaneous_requests_lose_nothing():
    user = User(emails=[HOME])
    addresses, statuses = [], set()
    # Short requests keep coming while a long one is at work, so an unguarded read and write cannot get lucky.
    long = [op("replace", "name.givenName", "New")] * 8000

    def add(*more):
        address = f"{uuid.uuid4().hex}@example.com"
        addresses.append(address)
        statuses.add(user.patch(op("add", "emails", [{"value": address}]), *more).status)

    with ThreadPoolExecutor(1) as pool:
        for round_number in range(1, 5):
            running = pool.submit(add, *long)
            while not running.done() and len(addresses) < 25 * round_number:
                add()
                time.sleep(0.005)
            running.result()
    expect(sorted(statuses), [200], "the statuses of simultaneous requests")
    kept = [email["value"] for email in user.get().body["emails"]]
    expect(sorted(kept), sorted([HOME["value"], *addresses]), "the addresses")


@check(10)
def single_attributes():
    user = User()
    user.changes(op("replace", "active", False), active=False)
    user.changes(op("add", "externalId", "7"), op("add", "displayName", "New"), externalId="7", displayName="New")
    user.changes(op("replace", "userName", user.name.upper()), userName=user.name.upper())
    user.changes(op("replace", "displayName", "First"), op("remove", "displayName"), displayName=None)
    user.changes(op("remove", "displayName"))


@check(8)
def the_name_and_its_parts():
    user = User()
    user.changes(op("replace", "name.givenName", "A"), name={"givenName": "A", "familyName": "User"})
    user.changes(op("replace", "name", {"familyName": "B"}), name={"givenName": "A", "familyName": "B"})
    user.changes(op("remove", "name.givenName"), op("remove", "name.familyName"), name=None)
    user.changes(op("add", "name.familyName", "C"), name={"familyName": "C"})
    user.changes(op("remove", "name"), op("remove", "name.givenName"), name=None)


@check(8)
def the_list_of_emails():
    user = User()
    user.changes(op("add", "emails", [{"value": "HOME@example.com"}, OTHER]), emails=[WORK, HOME, OTHER])
    user.changes(op("replace", "emails", [HOME]), emails=[HOME])
    user.changes(op("remove", "emails"), emails=None)
    user.changes(op("add", "emails", [WORK]), emails=[WORK])


@check(12)
def filters():
    second = {"value": "second@example.com", "type": "home"}
    user = User(emails=[WORK, HOME, second])
    moved = {**WORK, "value": "new@example.com"}
    user.changes(op("replace", f"{AT_WORK}.value", "new@example.com"), emails=[moved, HOME, second])
    old = {"type": "old"}
    user.changes(op("add", AT_HOME, old), emails=[moved, {**HOME, **old}, {**second, **old}])
    user.changes(op("remove", 'emails[type eq "old"]'), emails=[moved])
    untyped = {"value": "new@example.com", "primary": True}
    user.changes(op("remove", 'emails[value eq "new@example.com"].type'), emails=[untyped])
    user.changes(op("remove", 'emails[value eq "new@example.com"]'), emails=None)


@check(4)
def any_text_in_a_filter():
    user = User(emails=[WORK, {**HOME, "type": 'a].b: "c" eq \\'}])
    user.changes(op("replace", r'emails[type eq "a].b: \"c\" eq \\"].type', "home"), emails=[WORK, HOME])


@check(7)
def one_primary_email():
    User().changes(op("replace", f"{AT_HOME}.primary", True), emails=[DEMOTED, {**HOME, "primary": True}])
    User().changes(op("replace", AT_HOME, {"primary": True}), emails=[DEMOTED, {**HOME, "primary": True}])
    primary = {**OTHER, "primary": True}
    User().changes(op("add", "emails", [primary]), emails=[DEMOTED, HOME, primary])


@check(7)
def operations_without_a_path():
    members = {"active": False, "name.familyName": "B", "emails": [OTHER]}
    name = {"givenName": "Test", "familyName": "B"}
    User().changes(op("replace", value=members), active=False, name=name, emails=[OTHER])
    User().changes(op("add", value=members), active=False, name=name, emails=[WORK, HOME, OTHER])


@check(6)
def letter_case_and_full_paths():
    user = User()
    user.changes(op("Replace", "DISPLAYNAME", "New"), displayName="New")
    user.changes(op("ADD", f"{USER_URN}:name.GivenName", "A"), name={"givenName": "A", "familyName": "User"})
    user.changes(op("replace", 'Emails[Type EQ "HOME"].Type', "Old"), emails=[WORK, {**HOME, "type": "Old"}])


@check(6)
def versions():
    user = User()
    change, first = op("replace", "active", False), user.get().etag
    reply = user.patch(change, headers={"If-Match": first})
    expect([reply.status, reply.etag != first], [200, True], "the status, and whether the version is new")
    expect(reply.etag, reply.body["meta"]["version"], "the ETag")
    expect(user.patch(change).etag, reply.etag, "the version after a request that changes nothing")
    expect(user.patch(op("replace", "active", True), headers={"If-Match": first}).status, 412, "a stale If-Match")


@check(4)
def malformed_messages():
    user, good = User(), op("replace", "active", False)
    unknown = op("move", "active", False)
    for body in ({"Operations": [good]}, {"schemas": [PATCH_URN]}, [], message(), message("add"), message(unknown)):
        user.refuses(body, "invalidSyntax")
    expect(call("PATCH", "/Users/nobody", message(good)).status, 404, "PATCH of an unknown user")


@check(8)
def refused_operations():
    user = User()
    paths = {
        "invalidPath": ["nickName", "name.middleName", "active.value", f"{AT_WORK}.label"],
        "mutability": ["id", "meta", "meta.created"],
        "invalidFilter": ['emails[type co "w"].value', 'emails[label eq "w"].value'],
        "noTarget": ['emails[type eq "none"].value'],
        "invalidValue": ["active", "name", "emails", f"{AT_WORK}.primary"],
    }
    for scim_type in paths:
        for path in paths[scim_type]:
            user.refuses(message(op("replace", path, "text")), scim_type)
    for operation in (op("remove"), op("remove", 'emails[type eq "none"]')):
        user.refuses(message(operation), "noTarget")
    for operation in (op("add", "displayName"), op("add", value="text"), op("remove", "userName")):
        user.refuses(message(operation), "invalidValue")
    user.refuses(message(op("remove", f"{AT_WORK}.value")), "invalidValue")
    user.refuses(message(op("replace", "userName", User().name.upper())), "uniqueness", 409)


@check(2)
def patch_is_advertised():
    expect(call("GET", "/ServiceProviderConfig").body["patch"]["supported"], True, "patch.supported")
