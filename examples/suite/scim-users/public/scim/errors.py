ERROR_URN = "urn:ietf:params:scim:api:messages:2.0:Error"


class ScimError(Exception):
    """A refusal that the client is told about."""

    def __init__(self, status, detail, scim_type=None):
        super().__init__(detail)
        self.status = status
        self.body = {"schemas": [ERROR_URN], "status": str(status), "detail": detail}
        if scim_type:
            self.body["scimType"] = scim_type
