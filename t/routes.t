# Routing, version negotiation, and the routes that need no Redis.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&with_api);

run_tests();

__DATA__

=== TEST 1: /up is public
--- request
GET /api/v1/up
--- response_headers
Content-Type: application/json
Cache-Control: no-cache, no-store
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/^\{"data":\{"status":"up","timestamp":"\d{4}-\d\d-\d\dT[\d:.]+Z"\}\}$/



=== TEST 2: also beside single sign-on
--- config
    satisfy any;
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/up
--- response_body_like eval
qr/"up"/



=== TEST 3: capabilities claim what the SDKs demand
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
X-Envai-Contract-Version: 3
--- response_headers
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/"supported_contract_versions":\[2,3\],"legacy_v2_mode":"historical_reads_replay_only"/



=== TEST 4: a condition does not turn a reply into a 412
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
If-Match: "1"
--- response_body_like eval
qr/"features"/



=== TEST 5: an unknown version
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
X-Envai-Contract-Version: 4
--- error_code: 400
--- response_headers
X-Envai-Contract-Version: 3
X-Envai-Required-Contract-Version: 3
--- response_body_like eval
qr/"code":"unsupported_contract_version"/



=== TEST 6: a repeated version
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
X-Envai-Contract-Version: 3
X-Envai-Contract-Version: 3
--- error_code: 400
--- response_body_like eval
qr/"code":"unsupported_contract_version"/



=== TEST 7: version 2
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
X-Envai-Contract-Version: 2
--- error_code: 426
--- response_headers
X-Envai-Required-Contract-Version: 3
--- response_body_like eval
qr/"code":"contract_upgrade_required"/



=== TEST 8: an old route without a version in its path
--- request
POST /api/v1/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
{"message": "Hello"}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 426
--- response_body_like eval
qr/"code":"contract_upgrade_required"/



=== TEST 9: an unknown route
--- request
GET /api/v1/atp/v3/capabilities/more
--- more_headers
Authorization: Bearer key-alice
--- error_code: 404
--- response_headers
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/no such route/



=== TEST 10: strangers do not learn which routes exist
--- request
GET /api/v1/nothing
--- error_code: 401



=== TEST 11: a wrong method
--- request
DELETE /api/v1/up
--- more_headers
Authorization: Bearer key-alice
--- error_code: 405
--- response_headers
Allow: GET, HEAD
--- response_body_like eval
qr/"code":"method_not_allowed"/



=== TEST 12: a prefix without a slash
--- config
    location /chat { atp assistant; atp_user alice; }
--- request
GET /chat/up
--- response_body_like eval
qr/"up"/



=== TEST 13: ends where a segment does
--- config
    location /chat { atp assistant; atp_user alice; }
--- request
GET /chatup
--- error_code: 404
--- response_body_like eval
qr/no such route/



=== TEST 14: a URI that is rewritten into the location
--- config
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
    }
    location = /health { rewrite ^ /api/v1/up last; }
--- request
GET /health
--- response_body_like eval
qr/"up"/



=== TEST 15: a URI that is rewritten out of the prefix
--- config
    atp_key_file FILES/atp.keys;
    rewrite ^ /up break;
--- request
GET /api/v1/up
--- more_headers
Authorization: Bearer key-alice
--- error_code: 404



=== TEST 16: scenarios add up over levels, as clean text
--- config
    atp_scenario brief FILES/text.md;
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
        atp_scenario review FILES/review.md groups=eng;
    }
--- user_files eval
[["review.md" => "\xef\xbb\xbf\r\nSay \"why\".\r\nBe kind.\r\n"]]
--- request
GET /api/v1/scenarios
--- more_headers
Authorization: Bearer key-alice
--- response_body chomp
{"data":[{"name":"brief","text":"Be brief."},{"name":"review","text":"Say \"why\".\nBe kind."}]}



=== TEST 17: a scenario of another group is absent
--- config
    atp_scenario brief FILES/text.md;
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
        atp_scenario review FILES/review.md groups=eng;
    }
--- user_files eval
[["review.md" => "\xef\xbb\xbf\r\nSay \"why\".\r\nBe kind.\r\n"]]
--- request
GET /api/v1/scenarios
--- more_headers
Authorization: Bearer key-bob
--- response_body chomp
{"data":[{"name":"brief","text":"Be brief."}]}



=== TEST 18: every secret has its public key, which needs no identity
--- http_config
    atp_secret_file FILES/atp.secret;
--- config
    atp_key_file FILES/atp.keys;
    location = /.well-known/jwks.json { atp_jwks; }
--- user_files eval
[["atp.secret" => "# newest first\r\n" . "a" x 32 . "\r\n\r\n" . "b" x 32]]
--- request
GET /.well-known/jwks.json
--- response_body_like eval
qr/^\{"keys":\[\{[^{}]*"Ed25519"[^{}]*\},\{[^{}]*\}\]\}$/



=== TEST 19: every kind of block, each named before it is defined
--- main_config
    env ATP_TEST_KEY=from-the-configuration;
--- http_config
    atp_agent lead {
        model paid; title_model spare; delegate scout writer; max_steps 5;
        mcp wiki; package_pool code; tools pick; skills haiku; groups staff;
    }
    atp_agent scout { model paid; delegate writer; description Looks; }
    atp_agent writer { model paid; prompt_file ../html/text.md; }
    atp_model paid { include FILES/common.conf; protocol anthropic; fallback spare; }
    atp_model spare { include FILES/common.conf; body '{"top_p": 0.9}'; }
    atp_mcp wiki {
        url http://peers/mcp; header X-User $atp_user; tools find; approve find;
        user_setting token header=Authorization "prefix=Bearer " "label=Your token";
    }
    atp_package_pool code { url http://peers/mcp; max_calls 2; user_setting t tools=a,b; }
    upstream peers { server 127.0.0.1:$TEST_NGINX_CLOSED_PORT; }
    atp_skill haiku FILES/text.md groups=staff;
    atp_client_tool pick FILES/pick.json;
    atp_secret_file FILES/atp.secret;
    atp_slots 8 per_user=2 queue=0 timeout=1m;
    atp_budget money key=$atp_user cost=2.50 tokens=$http_x_limit;
--- config
    location /api/v1/ { atp lead; atp_user alice; atp_chat_ttl 2y; }
--- user_files
>>> common.conf
url http://peers/v1; model m; key_env ATP_TEST_KEY; price input=0 output=0.5;
>>> pick.json
{"name": "pick", "kind": "client", "description": null, "parameters": {"type": "object"}}
--- request
GET /api/v1/up
--- response_body_like eval
qr/"up"/



=== TEST 20: realms keep two ways of identifying apart
--- config
    location /a/ { atp assistant; atp_key_file FILES/atp.keys; }
    location /b/ { atp assistant; atp_user $http_x_name; atp_realm sso; }
--- request
GET /b/scenarios
--- more_headers
X-Name: alice
--- response_body chomp
{"data":[]}
