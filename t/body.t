# Reading a JSON body, and saying which field is wrong.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&with_api);

run_tests();

__DATA__

=== TEST 1: quotes, escapes and emoji come back intact
--- request
POST /api/v1/workspaces
{"name": "a \"b\" \\ \ud83d\ude00"}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 201
--- response_body_like eval
qr/"name":"a \\"b\\" \\\\ \xf0\x9f\x98\x80"/



=== TEST 2: a body that nginx spooled to disk
--- config
    atp_key_file FILES/atp.keys;
    client_body_buffer_size 1k;
--- request eval
"POST /api/v1/workspaces\n" . '{"name": "Spooled"' . " " x 4000 . "}"
--- more_headers
Authorization: Bearer key-alice
--- error_code: 201
--- response_body_like eval
qr/"name":"Spooled"/
--- error_log
buffered to a temporary file



=== TEST 3: a declared length past the cap is refused unread
--- config
    atp_key_file FILES/atp.keys;
    lingering_timeout 10ms;
--- request
POST /api/v1/workspaces
--- more_headers
Authorization: Bearer key-alice
Content-Length: 4194305
Expect: 100-continue
--- error_code: 413
--- response_body_like eval
qr/"code":"request_too_large"/



=== TEST 4: a broken chunk
--- request eval
"POST /api/v1/workspaces\n" . "zz\r\n{}\r\n0\r\n\r\n"
--- more_headers
Authorization: Bearer key-alice
Transfer-Encoding: chunked
--- error_code: 400
--- response_body_like eval
qr/"code":"invalid_request"/



=== TEST 5: an empty body is an empty object
--- request
POST /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
--- more_headers
Authorization: Bearer key-alice
--- error_code: 422
--- response_body_like eval
qr/"details":\{"message":\["\\"message\\" is required\."\]\}/



=== TEST 6: malformed JSON
--- request
POST /api/v1/workspaces
{"name": "Notes"
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/is not valid JSON/



=== TEST 7: text after the object
--- request
POST /api/v1/workspaces
{"name": "Notes"} {}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/is not valid JSON/



=== TEST 8: an array
--- request
POST /api/v1/workspaces
["Notes"]
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/must be a JSON object/



=== TEST 9: a repeated key
--- request
POST /api/v1/workspaces
{"name": "a", "metadata": {"tag": 1, "tag": 2}}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/The field \\"metadata\.tag\\" is repeated/



=== TEST 10: bytes that are not UTF-8
--- request eval
"POST /api/v1/workspaces\n" . "{\"name\": \"caf\xe9\"}"
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/The field \\"name\\" is not valid UTF-8/



=== TEST 11: nesting past 64
--- request eval
"POST /api/v1/workspaces\n" . '{"metadata": ' . "[" x 64 . "]" x 64 . "}"
--- more_headers
Authorization: Bearer key-alice
--- error_code: 400
--- response_body_like eval
qr/metadata.* is nested too deeply/



=== TEST 12: a wrong type
--- request
POST /api/v1/workspaces
{"name": 7}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 422
--- response_body_like eval
qr/"type":"validation_error".*"details":\{"name":\["\\"name\\" must be a string\."\]\}/



=== TEST 13: a length counts characters, not bytes
--- request eval
"POST /api/v1/workspaces\n" . '{"name": "' . "\xc3\xa9" x 255 . '"}'
--- more_headers
Authorization: Bearer key-alice
--- error_code: 201



=== TEST 14: a string that is too long
--- request eval
"POST /api/v1/workspaces\n" . '{"name": "' . "x" x 256 . '"}'
--- more_headers
Authorization: Bearer key-alice
--- error_code: 422
--- response_body_like eval
qr/at most 255 characters/



=== TEST 15: a list that repeats an item
--- request
POST /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
{"message": "Hello", "attachment_ids": ["a", "b", "a"]}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 422
--- response_body_like eval
qr/attachment_ids.* must not repeat/



=== TEST 16: a list of the wrong things
--- request
POST /api/v1/atp/v3/chats/cht_01arz3ndektsv4rrffq69g5fav/messages
{"message": "Hello", "attachment_ids": [1]}
--- more_headers
Authorization: Bearer key-alice
--- error_code: 422
--- response_body_like eval
qr/attachment_ids.* only strings/
