"""Providers' errors about an account, word for word as their users have reported them."""

import json

from tests.fakes.provider import Fail, Raw


def gemini(status, word, message):
    return Raw(status, [{"error": {"code": status, "message": message, "status": word}}])


def anthropic(message):
    return Fail(400, {"code": "invalid_request_error", "type": "invalid_request_error", "message": message})


def through_openrouter(refusal):
    said = {"error": refusal.error} if isinstance(refusal, Fail) else refusal.body[0]
    passed_on = {"raw": json.dumps(said, indent=2), "provider_name": "Upstream"}
    return Fail(refusal.status, {"message": "Provider returned error", "code": refusal.status, "metadata": passed_on})


GEMINI_KEY = gemini(400, "INVALID_ARGUMENT", "Please pass a valid API key")
GEMINI_REGION = gemini(400, "FAILED_PRECONDITION", "User location is not supported for the API use.")
GEMINI_OVERFLOW = gemini(
    400, "INVALID_ARGUMENT", "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."
)
ANTHROPIC_BALANCE = anthropic(
    "Your credit balance is too low to access the Anthropic API. "
    "Please go to Plans & Billing to upgrade or purchase credits."
)
OPENAI_REGION = Fail(
    403, {"code": "unsupported_country_region_territory", "message": "Country, region, or territory not supported"}
)

BY_CAUSE = {
    "model_key": [
        GEMINI_KEY,
        gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        gemini(400, "INVALID_ARGUMENT", "API key expired."),
        Raw(400, {"code": "invalid-argument", "error": "Incorrect API key provided. You can obtain an API key from"}),
        Fail(400, {"code": "organization_restricted", "message": "Organization has been restricted."}),
    ],
    "model_quota": [
        ANTHROPIC_BALANCE,
        anthropic("You have reached your specified workspace API usage limits. You will regain access on 2027-01-01."),
        Fail(
            400, {"code": "Arrearage", "message": "Access denied, please make sure your account is in good standing."}
        ),
    ],
    "model_region": [
        GEMINI_REGION,
        OPENAI_REGION,
        through_openrouter(GEMINI_REGION),
        through_openrouter(OPENAI_REGION),
        Fail(403, {"type": "forbidden", "message": "Request not allowed"}),
        Fail(403, {"code": 403, "message": "This model is not available in your region."}),
    ],
}
