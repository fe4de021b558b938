# What "nginx -t" says of a file that a directive names.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&as_included_file);

run_tests();

__DATA__

=== TEST 1: a missing file
--- http_config
    atp_rules FILES/none;
--- error_log
open() "FILES/none" failed (2: No such file or directory) in case.conf:1



=== TEST 2: a directory
--- http_config
    atp_rules FILES;
--- error_log
"FILES" is not a regular file in case.conf:1



=== TEST 3: a file of blank lines
--- http_config
    atp_rules FILES/r;
--- user_files eval
[[r => "\r\n \r\n"]]
--- error_log
"FILES/r" is empty in case.conf:1



=== TEST 4: a text that is too long
--- http_config
    atp_rules FILES/r;
--- user_files eval
[[r => "x" x (1024 * 1024 + 1)]]
--- error_log
"FILES/r" is larger than 1 MiB in case.conf:1



=== TEST 5: UTF-16
--- http_config
    atp_rules FILES/r;
--- user_files eval
[[r => "\xff\xfeH\0i\0"]]
--- error_log
"FILES/r" is UTF-16, save it as UTF-8 in case.conf:1



=== TEST 6: UTF-16 without a BOM
--- http_config
    atp_rules FILES/r;
--- user_files eval
[[r => "H\0i\0"]]
--- error_log
line 1 of "FILES/r" has a NUL byte, remove it or, if the file is UTF-16, save it as UTF-8 in case.conf:1



=== TEST 7: Windows-1252
--- http_config
    atp_rules FILES/r;
--- user_files eval
[[r => "One\r\n\r\ncaf\xe9\r\n"]]
--- error_log
line 3 of "FILES/r" is not UTF-8 text, save the file as UTF-8 in case.conf:1



=== TEST 8: a key without a user
--- http_config
    atp_key_file FILES/k;
--- user_files
>>> k
# keys

key-alone
--- error_log
line 3 of "FILES/k" must be KEY USER [groups=A,B] [acts_for[=REALM]] in case.conf:1



=== TEST 9: an option in place of the user
--- http_config
    atp_key_file FILES/k;
--- user_files
>>> k
k1 groups=staff
--- error_log
line 1 of "FILES/k" has no user in case.conf:1



=== TEST 10: a space among the groups
--- http_config
    atp_key_file FILES/k;
--- user_files
>>> k
k1 alice groups=a, b
--- error_log
line 1 of "FILES/k" may have only "groups=A,B", without spaces, and "acts_for" after the user in case.conf:1



=== TEST 11: a short digest
--- http_config
    atp_key_file FILES/k;
--- user_files
>>> k
sha256:abcd alice
--- error_log
line 1 of "FILES/k" must have 64 hexadecimal digits after "sha256:" in case.conf:1



=== TEST 12: a key in typographic quotes
--- http_config
    atp_key_file FILES/k;
--- user_files eval
[[k => "\xe2\x80\x9ck1\xe2\x80\x9d alice\n"]]
--- error_log
line 1 of "FILES/k" has a key that is not printable ASCII in case.conf:1



=== TEST 13: one key for two users, which stays out of the log
--- http_config
    atp_key_file FILES/k;
--- user_files
>>> k
hunter2 alice
k2 bob
hunter2 carol
--- error_log
lines 1 and 3 of "FILES/k" have the same key in case.conf:1
--- no_error_log
hunter2



=== TEST 14: a short secret
--- http_config
    atp_secret_file FILES/text.md;
--- error_log
the secret on line 1 of "FILES/text.md" is shorter than 32 characters, make one with "openssl rand -hex 32" in case.conf:1



=== TEST 15: a comment is no secret
--- http_config
    atp_secret_file FILES/s;
--- user_files
>>> s
# the secrets of the production fleet, newest first
--- error_log
"FILES/s" holds no secret in case.conf:1



=== TEST 16: front matter that never ends
--- http_config
    atp_skill s FILES/s;
--- user_files eval
[[s => "---\ndescription: A skill\n"]]
--- error_log
the front matter of "FILES/s" has no closing "---" in case.conf:1



=== TEST 17: a client tool without a secret
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"parameters": {"type": "object"}}
--- error_log
"atp_client_tool" directive requires "atp_secret_file" in case.conf:1



=== TEST 18: a client tool without parameters
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"description": "Picks"}
--- error_log
"FILES/t" has no "parameters" in case.conf:1



=== TEST 19: a client tool of another name
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"name": "choose", "parameters": {"type": "object"}}
--- error_log
the field "name" of "FILES/t" differs from the name in the directive in case.conf:1



=== TEST 20: a misspelt field
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"timeout": 5, "parameters": {"type": "object"}}
--- error_log
the field "timeout" of "FILES/t" is unknown in case.conf:1



=== TEST 21: a timeout past the limit
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"timeout_seconds": 601, "parameters": {"type": "object"}}
--- error_log
the field "timeout_seconds" of "FILES/t" must be an integer from 1 to 600 in case.conf:1



=== TEST 22: a repeated field
--- http_config
    atp_client_tool pick FILES/t;
--- user_files
>>> t
{"parameters": {"type": "object"}, "parameters": {"type": "object"}}
--- error_log
the field "parameters" of "FILES/t" is repeated in case.conf:1



=== TEST 23: a client tool named like a built-in
--- http_config
    atp_client_tool read FILES/text.md;
--- error_log
the name "read" is reserved for a built-in tool in case.conf:1



=== TEST 24: a result schema with a keyword that is not checked
--- http_config
    atp_agent x { model main; result_schema_file FILES/s; }
--- user_files
>>> s
{"type": "object", "unevaluatedProperties": false}
--- error_log
unsupported schema "FILES/s"
unevaluatedProperties



=== TEST 25: a no-break space in a key file, outside a comment
--- http_config
    atp_key_file FILES/k;
--- user_files eval
[[k => "k1 bob # a\xc2\xa0note\nk2 alice\xc2\xa0groups=staff\n"]]
--- error_log
line 2 of "FILES/k" has a no-break or invisible space (U+00A0), type it again in case.conf:1



=== TEST 26: a no-break space after a model's key
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m; key_file FILES/k; }
--- user_files eval
[[k => "\nsk-1\xc2\xa0\n"]]
--- error_log
line 2 of "FILES/k" has a no-break or invisible space (U+00A0)



=== TEST 27: a BOM in the middle of a secret
--- http_config
    atp_secret_file FILES/s;
--- user_files eval
[[s => "a" x 32 . "\xef\xbb\xbf" . "b" x 32]]
--- error_log
line 1 of "FILES/s" has a no-break or invisible space (U+FEFF)



=== TEST 28: a comma too many in JSON
--- http_config
    atp_client_tool pick FILES/t;
--- user_files eval
[[t => qq(\n{\n  "description": "Picks",\n}\n)]]
--- error_log
line 4 of "FILES/t" is not valid JSON (invalid object key (must be a string)) in case.conf:1



=== TEST 29: JSON that is cut short
--- http_config
    atp_client_tool pick FILES/t;
--- user_files eval
[[t => qq({\n  "description": "Picks"\n)]]
--- error_log
line 2 of "FILES/t" is not valid JSON (premature EOF)



=== TEST 30: a key file without a key draws a warning
--- http_config
    atp_key_file FILES/k;
    atp_rules FILES/none;
--- user_files eval
[[k => "# nobody yet\n"]]
--- error_log
"FILES/k" holds no key, so every bearer key is refused in case.conf:1
