# What "nginx -t" says of a mistake in a location, and which line it names.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&as_included_file);

run_tests();

__DATA__

=== TEST 1: an unknown agent
--- config
    location /api/ { atp assistant scout; atp_user alice; }
--- error_log
unknown atp_agent "scout" in case.conf:1



=== TEST 2: no way to identify callers
--- config
    location /api/ { atp assistant; }
--- error_log
location "/api/" cannot identify its callers, it needs "atp_key_file" or "atp_user" in case.conf:1



=== TEST 3: no way to identify administrators
--- config
    location /admin/ { atp_admin admins; }
--- error_log
location "/admin/" cannot identify its callers, it needs "atp_key_file" or "atp_user" in case.conf:1



=== TEST 4: a nested location that turns the keys off
--- config
    location /api/ { atp assistant; atp_key_file FILES/atp.keys;
        location /api/open/ { atp_key_file off; }
    }
--- error_log
location "/api/open/" cannot identify its callers, it needs "atp_key_file" or "atp_user" in case.conf:1



=== TEST 5: a regular expression
--- config
    location ~ ^/api/ { atp assistant; atp_user alice; }
--- error_log
"atp" directive needs a prefix location, not a regular expression, an exact or a named one in case.conf:1



=== TEST 6: a named location
--- config
    location @api { atp assistant; atp_user alice; }
--- error_log
"atp" directive needs a prefix location, not a regular expression, an exact or a named one in case.conf:1



=== TEST 7: an exact location
--- config
    location = /api/ { atp assistant; atp_user alice; }
--- error_log
"atp" directive needs a prefix location, not a regular expression, an exact or a named one in case.conf:1



=== TEST 8: another handler before ours
--- config
    location /api/ { stub_status; atp assistant; atp_user alice; }
--- error_log
"atp" directive cannot share a location with another handler in case.conf:1



=== TEST 9: another handler after ours
--- config
    location /api/ { atp assistant; atp_user alice; stub_status; }
--- error_log
"atp" directive cannot share a location with another handler in case.conf:1



=== TEST 10: another handler under "if", which no key would guard
--- config
    location /api/ { atp assistant; atp_user alice;
        if ($arg_old) { proxy_pass http://127.0.0.1:$TEST_NGINX_CLOSED_PORT; }
    }
--- error_log
"atp" directive cannot share a location with another handler in case.conf:1



=== TEST 11: keys here and single sign-on there, in one realm
--- config
    location /a/ { atp assistant; atp_key_file FILES/atp.keys; }
    location /b/ { atp assistant; atp_user $remote_user; }
--- error_log
locations "/a/" (case.conf:1) and "/b/" identify callers in different ways, state their "atp_realm" (users stored without one are in the realm "default") in case.conf:2



=== TEST 12: two variables, with the realm stated only once
--- config
    location /a/ { atp assistant; atp_user $http_x_user; atp_realm default; }
    location /b/ { atp assistant; atp_user $remote_user; }
--- error_log
state their "atp_realm" (users stored without one are in the realm "default") in case.conf:2



=== TEST 13: a realm that could pass for a back end's
--- config
    atp_realm default/portal;
--- error_log
invalid value "default/portal" in "atp_realm" directive



=== TEST 14: public keys without a secret
--- config
    location = /jwks { atp_jwks; }
--- error_log
"atp_jwks" directive requires "atp_secret_file" in case.conf:1



=== TEST 15: any origin
--- config
    atp_origins *;
--- error_log
invalid value "*" in "atp_origins" directive



=== TEST 16: an origin with a path
--- config
    atp_origins https://app.test/chat;
--- error_log
invalid value "https://app.test/chat" in "atp_origins" directive



=== TEST 17: an origin that no browser would send
--- config
    atp_origins https://app.test:443;
--- error_log
invalid value "https://app.test:443" in "atp_origins" directive



=== TEST 18: an unknown right
--- config
    atp_allow read staff;
--- error_log
invalid value "read" in "atp_allow" directive, it must be "send" or "define" in case.conf:1



=== TEST 19: a budget without a limit
--- config
    atp_budget b key=$atp_user;
--- error_log
"atp_budget" directive must have "key=", and "tokens=" or "cost=" in case.conf:1



=== TEST 20: a token budget with a unit
--- config
    atp_budget b key=all tokens=5m;
--- error_log
invalid value "5m" in "atp_budget" directive, it must be a plain number in case.conf:1



=== TEST 21: a cost with a dollar sign
--- config
    atp_budget b key=all cost=$50;
--- error_log
invalid value "$50" in "atp_budget" directive, it must be dollars



=== TEST 22: one name for budgets on two levels
--- config
    atp_budget b key=all tokens=1;
    location /api/ { atp assistant; atp_user alice;
        atp_budget b key=$atp_user tokens=2;
    }
--- error_log
duplicate name "b" in "atp_budget" directive in case.conf:3



=== TEST 23: a cost budget over a delegate without a price
--- http_config
    atp_budget money key=all cost=10;
    atp_model paid { url http://127.0.0.1/v1; model m; price input=1 output=2; }
    atp_agent lead { model paid; delegate assistant; }
    server {
        listen 127.0.0.1:$TEST_NGINX_CLOSED_PORT;
        location /api/ { atp lead; atp_user alice; }
    }
--- error_log
budget "money" limits cost, but location "/api/" reaches atp_model "main", which has no "price" in case.conf:1



=== TEST 24: a cost budget over a fallback without a price
--- http_config
    atp_budget money key=all cost=10;
    atp_model paid { url http://127.0.0.1/v1; model m; price input=1 output=2; fallback main; }
    atp_agent lead { model paid; }
    server {
        listen 127.0.0.1:$TEST_NGINX_CLOSED_PORT;
        location /api/ { atp lead; atp_user alice; }
    }
--- error_log
budget "money" limits cost, but location "/api/" reaches atp_model "main", which has no "price" in case.conf:1



=== TEST 25: a cost budget over a title model without a price
--- http_config
    atp_budget money key=all cost=10;
    atp_model paid { url http://127.0.0.1/v1; model m; price input=1 output=2; }
    atp_agent lead { model paid; title_model main; }
    server {
        listen 127.0.0.1:$TEST_NGINX_CLOSED_PORT;
        location /api/ { atp lead; atp_user alice; }
    }
--- error_log
budget "money" limits cost, but location "/api/" reaches atp_model "main", which has no "price" in case.conf:1



=== TEST 26: an expiry that is no time
--- config
    atp_chat_ttl never;
--- error_log
invalid value "never" in "atp_chat_ttl" directive



=== TEST 27: a storage limit that is no size
--- config
    atp_user_storage 1TB;
--- error_log
invalid value "1TB" in "atp_user_storage" directive
