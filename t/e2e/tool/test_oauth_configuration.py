"""What `nginx -t` says of `oauth` and atp_oauth_callback."""

import pytest

from harness.mcp import mcp_config
from harness.oauth import CALLBACK_LOCATION, oauth_config

URL = "http://127.0.0.1:1/mcp"
TAKEN = "needs the header Authorization"
SECOND = "location /other { atp_oauth_callback https://other.example.test/; }"


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        (mcp_config(URL, "oauth;"), 'requires a location with "atp_oauth_callback"'),
        ({"server": CALLBACK_LOCATION}, 'requires "atp_secret_file"'),
        (oauth_config(URL, block="package_pool"), "is allowed only in atp_mcp"),
        (oauth_config(URL, directives="oauth;"), "is duplicate"),
        (oauth_config(URL, "issuer=login.example.test"), "an http or https URL"),
        (oauth_config(URL, "client_secret_file=secrets"), 'needs "client_id="'),
        (oauth_config(URL, directives="key_file secrets;"), TAKEN),
        (oauth_config(URL, directives="header authorization x;"), TAKEN),
        (oauth_config(URL, directives="user_setting t header=Authorization;"), TAKEN),
        (oauth_config(URL, callback="https://a.test/?x"), "a URL without a query"),
        (oauth_config(URL, server=SECOND), "the same URL in every location"),
        (oauth_config(URL, server=CALLBACK_LOCATION.replace("/", "= /", 1)), "a prefix location"),
    ],
)
def test_a_mistake_is_named(nginx, config, complaint):
    status, output = nginx(**config, start=False).test()

    assert status != 0 and complaint in output
