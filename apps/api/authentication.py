from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from apps.accounts.keys import find_key
from apps.accounts.models import ApiKey, User
from apps.api.throttling import count_unknown_key


class ApiKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiKey]:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise AuthenticationFailed(
                "Send your API key in the header `Authorization: Bearer KEY`.", "not_authenticated"
            )
        if (found := find_key(key.strip())) is None:
            count_unknown_key(request)
            raise AuthenticationFailed("This API key is not known. It may have been revoked.")
        return found.member.user, found

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
