# The errors that nginx raises in our locations are ATP's too; others are not.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&with_api);

run_tests();

__DATA__

=== TEST 1: a body past client_max_body_size
--- config
    atp_key_file FILES/atp.keys;
    atp_origins https://App.test/ http://localhost:5173;
    client_max_body_size 4;
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Authorization: Bearer key-alice
Origin: https://app.test
--- error_code: 413
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
Access-Control-Allow-Origin: https://app.test
--- response_body_like eval
qr/^\{"error":\{"type":"invalid_request","message":"[^"]+","code":"request_too_large"\}\}$/



=== TEST 2: auth_request's 401
--- config
    atp_origins https://App.test/ http://localhost:5173;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Origin: https://app.test
--- error_code: 401
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
Access-Control-Allow-Origin: https://app.test
--- response_body_like eval
qr/^\{"error":\{"type":"unauthenticated","message":"[^"]+","code":"unauthenticated"\}\}$/



=== TEST 3: auth_request's 403
--- config
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Cookie: session=banned
--- error_code: 403
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/^\{"error":\{"type":"access_denied","message":"[^"]+","code":"access_denied"\}\}$/



=== TEST 4: a broken sign-on service
--- config
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Cookie: session=broken
--- error_code: 500
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/^\{"error":\{"type":"server_error","message":"[^"]+","code":"internal_error"\}\}$/



=== TEST 5: a method that limit_except denies
--- config
    atp_key_file FILES/atp.keys;
    limit_except GET { deny all; }
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 403
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/^\{"error":\{"type":"access_denied","message":"[^"]+","code":"access_denied"\}\}$/



=== TEST 6: a 405
--- config
    atp_key_file FILES/atp.keys;
    return 405;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 405
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/^\{"error":\{"type":"invalid_request","message":"[^"]+","code":"method_not_allowed"\}\}$/



=== TEST 7: a 503 says when to try again
--- config
    atp_key_file FILES/atp.keys;
    return 503;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 503
--- response_headers
Content-Type: application/json
X-Envai-Contract-Version: 3
Retry-After: 2
--- response_body_like eval
qr/^\{"error":\{"type":"server_error","message":"[^"]+","code":"unavailable"\}\}$/



=== TEST 8: a 429 has no code, as ATP demands
--- config
    atp_key_file FILES/atp.keys;
    return 429;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 429
--- response_headers
Retry-After: 2
--- response_body_like eval
qr/^\{"error":\{"type":"too_many_requests","message":"[^"]+"\}\}$/



=== TEST 9: a status for which nginx has no page
--- config
    atp_key_file FILES/atp.keys;
    return 418;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 418
--- response_body_like eval
qr/^\{"error":\{"type":"invalid_request","message":"[^"]+","code":"invalid_request"\}\}$/



=== TEST 10: the site's error pages do not reach into the API
--- config
    error_page 401 /text.md;
    location /api/v1/ {
        atp assistant;
        include FILES/sso.conf;
    }
--- request
GET /api/v1/atp/v3/capabilities
--- error_code: 401
--- response_body_like eval
qr/^\{"error":\{"type":"unauthenticated","message":"[^"]+","code":"unauthenticated"\}\}$/



=== TEST 11: nor under limit_except
--- config
    error_page 403 /text.md;
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
        limit_except GET { deny all; }
    }
--- request
POST /api/v1/workspaces
{"name": "Notes"}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 403
--- response_body_like eval
qr/^\{"error":\{"type":"access_denied","message":"[^"]+","code":"access_denied"\}\}$/



=== TEST 12: the location's own error page is used
--- config
    include FILES/sso.conf;
    error_page 401 /text.md;
--- request
GET /api/v1/atp/v3/capabilities
--- error_code: 401
--- response_body_like eval
qr/^Be brief/



=== TEST 13: X-Request-Id is $request_id
--- http_config
    map "$sent_http_x_request_id $request_id" $same { "~^(\w{32}) \1$" yes; }
--- config
    atp_key_file FILES/atp.keys;
    add_header X-Same $same;
--- request
GET /api/v1/up
--- response_headers
X-Same: yes



=== TEST 14: EventSource meets passing trouble with 200 and a time to wait
--- config
    atp_origins https://App.test/ http://localhost:5173;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/events
--- more_headers
Origin: https://app.test
Cookie: session=broken
--- response_headers
Content-Type: text/event-stream
Access-Control-Allow-Origin: https://app.test
--- response_body_like eval
qr/\Aretry: 2000\n\n\z/



=== TEST 15: an SDK gets the status
--- config
    atp_key_file FILES/atp.keys;
    return 503;
--- request
GET /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/events
--- more_headers
Authorization: Bearer key-alice
X-Envai-Contract-Version: 3
--- error_code: 503
--- response_body_like eval
qr/"code":"unavailable"/



=== TEST 16: EventSource is stopped for good by a refusal
--- request
GET /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/events
--- error_code: 401



=== TEST 17: another location keeps nginx's page
--- config
    atp_origins https://App.test/ http://localhost:5173;
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
    }
--- request
GET /missing
--- more_headers
Origin: https://app.test
--- error_code: 404
--- response_headers
Content-Type: text/html
!X-Envai-Contract-Version
!Access-Control-Allow-Origin
--- response_body_like eval
qr/404 Not Found/



=== TEST 18: another location needs no key, and has no user
--- config
    atp_key_file FILES/atp.keys;
    add_header X-User $atp_user always;
    location /api/v1/ {
        atp assistant;
    }
--- request
GET /text.md
--- more_headers
Authorization: Bearer key-alice
--- response_headers
!X-User
!X-Request-Id
--- response_body_like eval
qr/^Be brief/
