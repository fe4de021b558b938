# What pages of other origins may read and do.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(sub { with_api(shift, <<'END') });
    atp_origins https://App.test/ http://localhost:5173;
END

run_tests();

__DATA__

=== TEST 1: a listed origin may read, with credentials
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
Origin: https://app.test
--- response_headers
Access-Control-Allow-Origin: https://app.test
Access-Control-Allow-Credentials: true
Access-Control-Expose-Headers: X-Envai-Contract-Version, X-Envai-Required-Contract-Version, X-Request-Id, Retry-After, Content-Disposition
Vary: Origin, X-Envai-Contract-Version



=== TEST 2: another may not
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
Origin: https://app.test.evil.test
--- response_headers
!Access-Control-Allow-Origin
!Access-Control-Allow-Credentials



=== TEST 3: a listed origin can read a refusal
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Origin: https://app.test
--- error_code: 401
--- response_headers
Access-Control-Allow-Origin: https://app.test



=== TEST 4: a preflight is answered before the access phase
--- config
    include FILES/sso.conf;
    deny all;
--- request
OPTIONS /api/v1/workspaces
--- more_headers
Origin: https://app.test
Access-Control-Request-Method: POST
Access-Control-Request-Headers: authorization,idempotency-key
--- error_code: 204
--- response_headers
Access-Control-Allow-Origin: https://app.test
Access-Control-Allow-Methods: GET, POST, PUT, PATCH, DELETE
Access-Control-Allow-Headers: authorization,idempotency-key
Access-Control-Max-Age: 600



=== TEST 5: a preflight from another origin
--- request
OPTIONS /api/v1/workspaces
--- more_headers
Origin: https://evil.test
Access-Control-Request-Method: POST
--- error_code: 403
--- response_headers
!Access-Control-Allow-Origin
!Access-Control-Allow-Methods
--- response_body_like eval
qr/atp_origins/



=== TEST 6: a plain OPTIONS is no preflight
--- request
OPTIONS /api/v1/workspaces
--- more_headers
Origin: https://app.test
--- error_code: 401



=== TEST 7: a write with a cookie from a foreign origin
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: https://evil.test
--- error_code: 403
--- response_body_like eval
qr/atp_origins/



=== TEST 8: from a sandboxed page
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: null
--- error_code: 403



=== TEST 9: from a host whose name ends like ours
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: http://notlocalhost
--- error_code: 403



=== TEST 10: from another port of our host
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: http://localhost:8081
--- error_code: 403



=== TEST 11: from a sibling site whose Origin was stripped
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Sec-Fetch-Site: same-site
--- error_code: 403



=== TEST 12: a write from a listed origin
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: https://app.test
Sec-Fetch-Site: cross-site
--- error_code: 201



=== TEST 13: a write from our own origin
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: http://localhost
--- error_code: 201



=== TEST 14: from our own origin, through a proxy that changes Host
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
Origin: https://chat.test
Sec-Fetch-Site: same-origin
--- error_code: 201



=== TEST 15: a write from no browser
--- config
    atp_user $cookie_session;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Cookie: session=ann
--- error_code: 201



=== TEST 16: a write with a key from anywhere
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Authorization: Bearer key-alice
Origin: https://evil.test
--- error_code: 201
