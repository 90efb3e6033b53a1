"""Keys go only where they were meant to."""

import anthropic
import openai
import pytest

from evenhand.core.errors import Stopped
from evenhand.models.cluster import shipping
from evenhand.models.connection import Connection
from evenhand.models.hosted.services import SERVICES, is_own_address
from tests.servers import error, serve

KEYED = [prefix for prefix, service in SERVICES.items() if service.key_variable]


@pytest.fixture(autouse=True)
def _accounts(monkeypatch, _no_accounts_and_no_waiting):
    for name in (*(SERVICES[prefix].key_variable for prefix in KEYED), "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "hush-account")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Own: hush-account")


@pytest.mark.parametrize("prefix", KEYED)
def test_another_address_gets_no_account_and_its_401_says_why(ask, server, prefix):
    server.respond = lambda seen: error(401)
    with pytest.raises(Stopped, match=r"_API_KEY was not sent.*--api-key-env"):
        ask(spec=f"{prefix}:m")
    assert "hush" not in str(server.seen)
    parcel = shipping.Parcel(f"{prefix}:m")
    assert shipping.variables(parcel, Connection(base_url=server.url)) == {}


def test_a_named_key_goes_without_the_organisation(ask, server):
    ask(api_key_env="OPENAI_API_KEY")
    sent = {name for name, value in server.seen[0].headers.items() if "hush" in value}
    assert sent == {"authorization"}


@pytest.mark.parametrize("prefix", ["openai", "anthropic", "azure"])
@pytest.mark.parametrize("repeated", [False, True])
def test_the_address_in_the_providers_variable_gets_the_key(
    ask, server, monkeypatch, prefix, repeated
):
    monkeypatch.setenv(SERVICES[prefix].url_variable, server.url)
    ask(spec=f"{prefix}:m", base_url=f"{server.url}/" if repeated else None)
    headers = server.seen[0].headers
    assert "hush" in headers["api-key" if prefix == "azure" else "authorization"]


@pytest.mark.parametrize(
    ("prefix", "url", "own"),
    [
        ("openai", "https://api.openai.com/v1/", True),
        ("openai", "https://eu.api.openai.com/v1", True),
        ("openai", "http://api.openai.com/v1", False),
        ("openai", "https://api.openai.com.example/v1", False),
        ("openai", "https://api.openai.com@example.test/v1", False),
        ("openai", "https://gateway.test/ours/v1", True),
        ("openai", "https://gateway.test/theirs/v1", False),
        ("azure", "https://ours.openai.azure.com", True),
        ("azure", "http://ours.openai.azure.com", False),
        ("gemini", "https://api.openai.com/v1", False),
    ],
)
def test_which_addresses_are_a_providers_own(monkeypatch, prefix, url, own):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.test/ours/v1")
    assert is_own_address(prefix, "m", Connection(base_url=url)) == own


@pytest.mark.parametrize("login", ["", "me:pass@"])
def test_a_proxy_that_tunnels_sees_only_its_own_login(ask, server, spec, monkeypatch, login):
    settings = {"api_key_env": "OPENAI_API_KEY", "headers": {"X-Team": "hush-header"}}
    with serve(None) as proxy:
        monkeypatch.setenv("https_proxy", proxy.origin.replace("//", f"//{login}"))
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(Stopped, match="proxy answered"):
            ask(spec=spec, base_url=server.url.replace("http:", "https:") + "?k=hush", **settings)
    assert "hush" not in str(proxy.seen)
    expected = "Basic bWU6cGFzcw==" if login else None
    assert proxy.seen[0].headers.get("proxy-authorization") == expected


@pytest.mark.parametrize("prefix", ["openai", "anthropic"])
def test_what_is_sent_is_what_the_providers_sdk_sends(ask, server, monkeypatch, prefix):
    url = server.url if prefix == "openai" else server.origin
    monkeypatch.setenv(SERVICES[prefix].url_variable, url)
    ask(spec=f"{prefix}:m", base_url=None)
    asked = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 256}
    if prefix == "openai":
        with openai.OpenAI() as sdk:
            sdk.chat.completions.create(**asked, seed=7, top_p=1.0, temperature=1.0)
    else:
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        version = {"anthropic-version": "2023-06-01"}
        with anthropic.Anthropic(auth_token="hush-account", default_headers=version) as sdk:
            sdk.messages.create(**asked, extra_body={"temperature": 1.0})
    ours, theirs = server.seen
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    names = ("authorization", "content-type", "openai-organization", "anthropic-version", "x-own")
    assert [*map(ours.headers.get, names)] == [*map(theirs.headers.get, names)]
