# Who a request belongs to, and who is turned away.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(sub { with_api(shift, <<'END') });
    add_header X-User $atp_user always;
    add_header X-Groups $atp_groups always;
END

run_tests();

__DATA__

=== TEST 1: a key names its user and groups
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- response_headers
X-User: alice
X-Groups: staff,eng



=== TEST 2: the scheme may be in any case
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: bearer   key-bob
--- response_headers
X-User: bob
!X-Groups



=== TEST 3: no key
--- request
GET /api/v1/atp/v3/capabilities
--- error_code: 401
--- response_headers
WWW-Authenticate: Bearer
X-Envai-Contract-Version: 3
!X-User
--- response_body_like eval
qr/"type":"unauthenticated"/



=== TEST 4: the start of a key is no key
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-ali
--- error_code: 401
--- response_body_like eval
qr/The bearer key is not known/



=== TEST 5: a key in the URL counts for nothing
--- request
GET /api/v1/atp/v3/capabilities?access_token=key-alice&key=key-alice
--- error_code: 401



=== TEST 6: a key may be stored as its digest
--- user_files
>>> atp.keys
SHA256:1A06DF824ED741B53C785079A6347F00EEC5AF82F9850775409CA69DFF4068A6 carol
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer hashed
--- response_headers
X-User: carol



=== TEST 7: the digest is not the key
--- user_files
>>> atp.keys
sha256:1a06df824ed741b53c785079a6347f00eec5af82f9850775409ca69dff4068a6 carol
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer sha256:1a06df824ed741b53c785079a6347f00eec5af82f9850775409ca69dff4068a6
--- error_code: 401



=== TEST 8: the digest of nothing lets nobody in
--- user_files
>>> atp.keys
sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 carol
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer
--- error_code: 401



=== TEST 9: a key file as Windows saves it, with tabs and comments
--- user_files eval
[["atp.keys" => "\xef\xbb\xbfk#1\tcarol\tGroups=a,b # why\r\n\r\n# end\r\n"]]
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer k#1
--- response_headers
X-User: carol
X-Groups: a,b



=== TEST 10: a key file without keys admits nobody
--- user_files
>>> atp.keys
# key-alice alice
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 401



=== TEST 11: a back end acts for its own user, with the groups that it sends
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
X-ATP-User: alice
X-ATP-Groups: sales , Domain Users,,
--- response_headers
X-User: portal/alice
X-Groups: sales,Domain Users



=== TEST 12: a back end's user does not get its groups
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
X-ATP-User: alice
--- response_headers
X-User: portal/alice
!X-Groups



=== TEST 13: a back end may act for itself
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
--- response_headers
X-User: portal
X-Groups: services



=== TEST 14: an empty user is not the back end
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
X-ATP-User: 
X-ATP-Groups: staff
--- error_code: 400



=== TEST 15: groups without a user
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
X-ATP-Groups: admins
--- error_code: 400



=== TEST 16: two users
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-portal
X-ATP-User: alice
X-ATP-User: bob
--- error_code: 400



=== TEST 17: a plain key cannot act for another
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-bob
X-ATP-User: alice
--- error_code: 403
--- response_headers
!X-User
--- response_body_like eval
qr/acts_for/



=== TEST 18: a plain key cannot claim groups
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-bob
X-ATP-Groups: staff
--- error_code: 403



=== TEST 19: another user's project
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
X-Envai-Project-Id: prj_01arz3ndektsv4rrffq69g5fav
--- error_code: 403
--- response_body_like eval
qr/another project/



=== TEST 20: an identity from variables
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
X-Name: CN=Ann Lee,O=Acme
X-Teams: a, b
--- response_headers
X-User: CN=Ann Lee,O=Acme
X-Groups: a,b



=== TEST 21: an empty variable
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
X-Teams: admins
--- error_code: 401
--- response_headers
!WWW-Authenticate



=== TEST 22: a name with a control character
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers eval
"X-Name: ann\tlee"
--- error_code: 401
--- response_body_like eval
qr/control character/



=== TEST 23: a name that is not UTF-8
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers eval
"X-Name: ren\xe9"
--- error_code: 401
--- response_body_like eval
qr/not UTF-8/



=== TEST 24: groups that are not UTF-8
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers eval
"X-Name: ann\nX-Teams: caf\xe9"
--- error_code: 401
--- response_body_like eval
qr/list of groups/



=== TEST 25: a signed-in user cannot act for another
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
X-Name: ann
X-ATP-User: bob
--- error_code: 403



=== TEST 26: a name that auth_request sets
--- config
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Cookie: session=ann
--- response_headers
X-User: ann



=== TEST 27: under "satisfy any" a key needs no session
--- config
    satisfy any;
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- response_headers
X-User: alice



=== TEST 28: under "satisfy any" a session needs no key
--- config
    satisfy any;
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Cookie: session=ann
--- response_headers
X-User: ann



=== TEST 29: a session does not make up for a wrong key
--- config
    satisfy any;
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Cookie: session=ann
Authorization: Bearer wrong
--- error_code: 401
--- response_body_like eval
qr/not known/



=== TEST 30: under "satisfy all" a key does not replace the session
--- config
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 401



=== TEST 31: an allowed address is still nobody
--- config
    satisfy any;
    allow all;
    atp_key_file FILES/atp.keys;
    include FILES/sso.conf;
--- request
GET /api/v1/atp/v3/capabilities
--- error_code: 401



=== TEST 32: an allowed address does not make up for a key
--- config
    satisfy any;
    allow all;
    atp_key_file FILES/atp.keys;
--- request
GET /api/v1/atp/v3/capabilities
--- error_code: 401



=== TEST 33: a denied address cannot try keys out
--- config
    deny all;
    atp_key_file FILES/atp.keys;
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer wrong
--- error_code: 403



=== TEST 34: a key's user is known before the access phase
--- config
    atp_key_file FILES/atp.keys;
    if ($atp_user = alice) { return 429; }
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- error_code: 429



=== TEST 35: the methods that limit_except covers still need a key
--- config
    atp_key_file FILES/atp.keys;
    limit_except GET { allow all; }
--- request
POST /api/v1/atp/v3/capabilities
--- error_code: 401



=== TEST 36: and are still served by us
--- config
    atp_key_file FILES/atp.keys;
    limit_except POST { allow all; }
--- request
GET /api/v1/scenarios
--- more_headers
Authorization: Bearer key-alice
--- response_body chomp
{"data":[]}



=== TEST 37: "if" keeps the need for a key
--- config
    atp_key_file FILES/atp.keys;
    if ($arg_x) { add_header X-If 1 always; }
--- request
GET /api/v1/atp/v3/capabilities?x=1
--- error_code: 401
--- response_headers
X-If: 1



=== TEST 38: a nested location does not serve files to anyone
--- config
    atp_key_file FILES/atp.keys;
    location /api/v1/files/ { alias FILES/; }
--- request
GET /api/v1/files/text.md
--- error_code: 401



=== TEST 39: a nested location serves the API under the outer prefix
--- config
    atp_key_file FILES/atp.keys;
    location ~ /capabilities$ { add_header X-Nested 1; }
--- request
GET /api/v1/atp/v3/capabilities
--- more_headers
Authorization: Bearer key-alice
--- response_headers
X-Nested: 1
--- response_body_like eval
qr/"protocol_version":3/



=== TEST 40: a subrequest, which skips the access phase, is refused
--- config
    location /api/v1/ {
        atp assistant;
        atp_key_file FILES/atp.keys;
    }
    location = /text.md { auth_request /api/v1/scenarios; }
--- request
GET /text.md
--- more_headers
Authorization: Bearer key-alice
--- error_code: 403
--- error_log
a subrequest cannot be served



=== TEST 41: a public document stays behind "satisfy any"
--- http_config
    atp_secret_file FILES/atp.secret;
--- config
    atp_key_file FILES/atp.keys;
    location = /jwks { atp_jwks; satisfy any; deny all; }
--- request
GET /jwks
--- more_headers
Authorization: Bearer key-alice
--- error_code: 403



=== TEST 42: a user outside "atp_allow send"
--- config
    atp_key_file FILES/atp.keys;
    atp_allow send sales staff;
--- request
POST /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
{"message": "Hello"}
--- more_headers
Authorization: Bearer key-bob
--- error_code: 403
--- response_body_like eval
qr/may not send/



=== TEST 43: a user inside it gets as far as the chat
--- config
    atp_key_file FILES/atp.keys;
    atp_allow send sales staff;
--- request
POST /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
{"message": "Hello"}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 404



=== TEST 44: a back end's user may not define by default
--- request
POST /api/v1/tools
{}
--- more_headers
Authorization: Bearer key-portal
X-ATP-User: ann
--- error_code: 403
--- response_body_like eval
qr/definitions/



=== TEST 45: nor may a signed-in user
--- config
    atp_user $http_x_name;
    atp_groups $http_x_teams;
--- request
POST /api/v1/tools
{}
--- more_headers
X-Name: ann
--- error_code: 403
--- response_body_like eval
qr/definitions/



=== TEST 46: "atp_allow define" shuts out the key holders that it omits
--- config
    atp_key_file FILES/atp.keys;
    atp_allow define staff;
--- request
POST /api/v1/tools
{}
--- more_headers
Authorization: Bearer key-bob
--- error_code: 403
--- response_body_like eval
qr/definitions/
